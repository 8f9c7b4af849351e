package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/stats"
)

// The plot's points lie between these shares of its width, in percent.
const plotFrom, plotTo = 2.0, 98.0

type compareData struct {
	Form            url.Values
	Metrics, Groups []string
	Filtered        bool
	Problem         *fault.Error

	*store.Comparison
	Plotted   []plottedRow
	Low, High string  // the ends of the axis
	Reference float64 // where the mean of the row that the others are compared with lies
	Next      string
}

// A plottedRow is a row with its figures, and its place on an axis that all the rows share.
type plottedRow struct {
	store.CompareRow
	Figure, Bounds, Delta, DeltaBounds string
	X, From, To                        float64
	Tone, AsBaseline                   string
}

var (
	compareFilters = []string{"proposal_id", "tag", "status", "outcome", "commit", "params", "since"}
	verdictTones   = map[stats.Verdict]string{stats.Better: "pass", stats.Worse: "fail", stats.Unclear: "idle"}
)

func compareRequest(r *http.Request) (store.CompareRequest, error) {
	params, err := store.ParseParams(notebook.SplitNames(r.FormValue("params")))
	return store.CompareRequest{
		Metric: r.FormValue("metric"), Goal: cmp.Or(stats.Goal(r.FormValue("goal")), stats.Max),
		Baseline: strings.TrimSpace(r.FormValue("baseline")),
		GroupBy:  notebook.SplitNames(r.FormValue("group_by")), ProposalIDs: notebook.SplitNames(r.FormValue("proposal_id")),
		ProposalSelection: store.ProposalSelection{Tag: r.FormValue("tag"), Status: r.FormValue("status")},
		Outcome:           r.FormValue("outcome"), Commit: r.FormValue("commit"), Params: params,
		Paging: store.Paging{Limit: rowsPerPage, Cursor: r.FormValue("cursor"), Since: r.FormValue("since")},
	}, err
}

func (p pages) compare(r *http.Request) (string, any, error) {
	metrics, params, err := p.store.Measures(r.Context())
	data := compareData{Form: r.URL.Query(), Metrics: metrics, Groups: append([]string{"proposal_id", "commit"}, params...)}
	data.Filtered = slices.ContainsFunc(compareFilters, func(name string) bool { return data.Form.Get(name) != "" })
	if err != nil || data.Form.Get("metric") == "" {
		return "", data, err
	}
	request, err := compareRequest(r)
	var c store.Comparison
	if err == nil {
		c, err = p.store.Compare(r.Context(), request)
	}
	if err != nil {
		data.Problem = fault.From(err) // under the form, where it can be put right
		return "", data, nil
	}
	data.Comparison, data.Next = &c, nextURL(r, c.Portion)
	data.plot(r)
	return "Compare " + c.Metric, data, nil
}

// axis spans the reference and the rows' means and intervals. An interval far wider than most would squeeze the rest into a dot,
// so the axis ends at twice the median margin beyond the means, and such an interval runs off its edge.
func axis(rows []store.CompareRow, reference float64) (low, high float64) {
	low, high = reference, reference
	var margins []float64
	for _, row := range rows {
		if low, high = min(low, row.Mean), max(high, row.Mean); row.Interval != nil {
			margins = append(margins, row.Interval[1]-row.Mean)
		}
	}
	if slices.Sort(margins); len(margins) == 0 {
		return low, high
	}
	reach := max(2*margins[(len(margins)-1)/2], (high-low)/2)
	floor, ceiling := low-reach, high+reach
	for _, row := range rows {
		if row.Interval != nil {
			low, high = min(low, max(row.Interval[0], floor)), max(high, min(row.Interval[1], ceiling))
		}
	}
	return low, high
}

func (d *compareData) plot(r *http.Request) {
	if len(d.Rows) == 0 {
		return
	}
	low, high := axis(d.Rows, *d.ReferenceMean)
	d.Low, d.High = notebook.Figure(low, high-low), notebook.Figure(high, high-low)
	x := func(value float64) float64 { return min(max(between(plotFrom, plotTo, value-low, high-low), 0), 100) }
	d.Reference = x(*d.ReferenceMean)
	for _, row := range d.Rows {
		p := plottedRow{CompareRow: row, X: x(row.Mean), Tone: "info", AsBaseline: withQuery(r, "baseline", row.Name)}
		if p.Figure, p.Bounds = notebook.Estimate(row.Mean, (*[2]float64)(row.Interval)); row.Interval != nil {
			p.From, p.To = x(row.Interval[0]), x(row.Interval[1])
		}
		if difference := row.Difference; difference != nil {
			p.Tone, p.Delta = verdictTones[difference.Verdict], notebook.Signed(difference.Mean)
			_, p.DeltaBounds = notebook.Estimate(difference.Mean, (*[2]float64)(difference.Interval))
		}
		d.Plotted = append(d.Plotted, p)
	}
}
