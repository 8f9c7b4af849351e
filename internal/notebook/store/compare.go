package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/stats"
)

// Goals are the ways in which a metric can be better.
var Goals = []string{string(stats.Max), string(stats.Min)}

// maxRowNotes is how many of its runs' notes a row shows.
const maxRowNotes = 3

// A CompareRequest asks which variant has the best mean of a metric. Empty filters select all runs.
type CompareRequest struct {
	Metric   string         `json:"metric"`
	Goal     stats.Goal     `json:"goal"`
	Baseline any            `json:"baseline"` // a row's name, or its value of the parameter
	GroupBy  notebook.Names `json:"group_by"`

	ProposalIDs notebook.Names `json:"proposal_id"`
	ProposalSelection
	Outcome string         `json:"outcome"`
	Commit  string         `json:"commit"` // its start is enough
	Params  *jsjson.Object `json:"params"`
	Paging
}

func (r *CompareRequest) baseline() string { return notebook.Label(r.Baseline) }

// A Comparison ranks variants, best first. It says what the runs show, and changes no status.
type Comparison struct {
	Metric  string     `json:"metric"`
	Goal    stats.Goal `json:"goal"`
	GroupBy []string   `json:"group_by"`
	Summary string     `json:"summary"`
	// Baseline names the row that differences are from. Without one, they are from the first row.
	Baseline string `json:"baseline,omitempty"`
	// ReferenceMean is the mean of that row, which may be on another page.
	ReferenceMean *float64 `json:"reference_mean,omitempty"`
	// BestIsAhead says that the first row is better than every other, beyond chance.
	BestIsAhead bool         `json:"best_is_ahead"`
	Rows        []CompareRow `json:"rows"`
	Variants    int          `json:"variants"` // rows, on all pages
	Runs        int          `json:"runs"`     // that count, on all pages
	LeftOut     LeftOut      `json:"left_out"`
	Portion
}

// A CompareRow is one variant.
type CompareRow struct {
	Rank       int            `json:"rank"`
	Name       string         `json:"name"`
	ProposalID *string        `json:"proposal_id"` // nil if its runs are of several
	Title      string         `json:"title,omitempty"`
	Status     string         `json:"status,omitempty"`
	Group      *jsjson.Object `json:"group,omitempty"`

	N          int               `json:"n"`
	Seeds      int               `json:"independent,omitempty"` // only if repeated seeds make it less than N
	Mean       float64           `json:"mean"`
	Interval   *stats.Interval   `json:"interval"`
	Difference *stats.Difference `json:"difference,omitempty"` // nil in the row that the others are compared with

	Stale     int       `json:"stale,omitempty"`
	Retracted int       `json:"retracted,omitempty"`
	Noted     int       `json:"noted,omitempty"`
	Notes     []RunNote `json:"notes,omitempty"`
}

// A RunNote is what a person typed under a run.
type RunNote struct {
	ExperimentRef
	Note string `json:"note"`
}

// Compare ranks the selected runs' groups by their mean.
func (s *Store) Compare(ctx context.Context, req CompareRequest) (Comparison, error) {
	if err := cmp.Or(need("metric", req.Metric), oneOf("goal", string(req.Goal), Goals), checkOutcome(req.Outcome)); err != nil {
		return Comparison{}, err
	}
	return viewing(ctx, s, func(v *index.View) (c Comparison, err error) {
		p, err := newPager("compare", req.Paging)
		if err != nil {
			return c, err
		}
		err = v.Runs(ctx, func() error {
			g, err := s.groupRuns(ctx, v, req, p.since)
			if err == nil {
				err = g.checkNames(ctx, v)
			}
			if err == nil {
				c, err = g.compare(ctx, v, p)
			}
			return err
		})
		return c, err
	})
}

// checkNames tells a misspelt metric or filter from one that selects nothing.
func (g *grouping) checkNames(ctx context.Context, v *index.View) error {
	for _, id := range g.ProposalIDs {
		if _, hasRuns := g.wanted[id]; !hasRuns && g.proposals[id] == nil {
			return notFound(id)
		}
	}
	if len(g.groups) == 0 && g.leftOut.NotANumber == 0 {
		metrics, err := v.ValueNames(ctx, index.MetricPrefix, maxValueNames)
		if err != nil || (len(metrics) > 0 && !slices.Contains(metrics, g.Metric)) {
			return cmp.Or(err, unknownName("metric", "metric", g.Metric, metrics))
		}
	}
	return checkFilters(ctx, v, g.ProposalSelection)
}

func (g *grouping) compare(ctx context.Context, v *index.View, p *pager) (c Comparison, err error) {
	var baseline *group
	if g.baseline() != "" {
		if baseline, err = g.findBaseline(); err != nil {
			return c, err
		}
	}
	groups := slices.DeleteFunc(g.groups, func(of *group) bool { return len(of.runs) == 0 })
	// Equal means, and the last digits of sums, must not depend on the order in which the index met the files.
	slices.SortFunc(groups, func(a, b *group) int { return slices.Compare(a.labels, b.labels) })
	c = Comparison{Metric: g.Metric, Goal: g.Goal, GroupBy: g.keys, Rows: []CompareRow{}, Variants: len(groups), LeftOut: g.leftOut}
	samples := make([]stats.Sample, len(groups))
	for i, of := range groups {
		slices.SortFunc(of.runs, func(a, b stats.Run) int { return cmp.Compare(a.Value, b.Value) })
		samples[i], c.Runs = stats.NewSample(of.runs), c.Runs+len(of.runs)
	}
	ranking := stats.Rank(samples, g.Goal)
	differences := ranking.Behind
	if c.BestIsAhead = ranking.Ahead; baseline != nil {
		base := slices.Index(groups, baseline)
		c.ReferenceMean = &samples[base].Mean
		c.Baseline, differences = g.name(baseline), make([]stats.Difference, len(groups))
		for i, sample := range samples {
			if i != base {
				differences[i] = stats.Compare(sample, samples[base], g.Goal, len(groups)-1)
			}
		}
	}
	if c.Summary = "No run that counts has this metric."; len(groups) > 0 {
		best := ranking.Order[0]
		tied := len(groups) > 1 && samples[ranking.Order[1]].Mean == samples[best].Mean
		c.Summary = c.summarise(g.name(groups[best]), tied, ranking.Behind, differences)
		c.ReferenceMean = cmp.Or(c.ReferenceMean, &samples[best].Mean)
	}

	start, _, err := p.offset()
	for rank := start; rank < len(groups) && err == nil; rank++ {
		i := ranking.Order[rank]
		row := g.row(groups[i], samples[i])
		if row.Rank = rank + 1; differences[i].Verdict != "" {
			row.Difference = &differences[i]
		}
		if row.Notes, err = notesOf(ctx, v, groups[i].noted); !p.admit(row, strconv.Itoa(rank+1)) {
			break
		}
		c.Rows = append(c.Rows, row)
	}
	c.Portion = p.Portion
	return c, err
}

func (g *grouping) row(of *group, sample stats.Sample) CompareRow {
	row := CompareRow{
		Name: g.name(of), N: sample.N, Mean: sample.Mean, Interval: sample.Interval,
		Stale: of.stale, Retracted: of.retracted, Noted: len(of.noted),
	}
	if sample.Independent < sample.N {
		row.Seeds = sample.Independent
	}
	if !slices.Equal(g.keys, []string{byProposal}) {
		row.Group = g.values(of)
	}
	if !of.mixed {
		row.ProposalID = &of.proposal
		if f := g.proposals[of.proposal]; f != nil {
			link := chainLink(f.ID, f.Path, f.Listing)
			row.Title, row.Status = link.Title, link.Status
		}
	}
	return row
}

// notesOf returns the notes of the newest runs.
func notesOf(ctx context.Context, v *index.View, runs []index.RunID) (notes []RunNote, err error) {
	for _, run := range runs {
		f, err := v.Run(ctx, run)
		if err != nil {
			return nil, err
		}
		notes = append(notes, RunNote{experimentRef(f.Path), f.Note})
	}
	slices.SortFunc(notes, func(a, b RunNote) int {
		return cmp.Or(cmp.Compare(b.RunTimestamp, a.RunTimestamp), cmp.Compare(a.Path, b.Path))
	})
	return notes[:min(len(notes), maxRowNotes)], nil
}

// summarise puts the finding in words, so that a reader who stops at the first row is not misled by it.
func (c *Comparison) summarise(best string, tied bool, behind, fromBaseline []stats.Difference) string {
	count := func(differences []stats.Difference, verdict stats.Verdict) (n int) {
		for _, d := range differences {
			if d.Verdict == verdict {
				n++
			}
		}
		return n
	}
	var text strings.Builder
	switch others := c.Variants - 1; {
	case others == 0:
		return "Only " + best + " has runs that count, so there is nothing to compare it with."
	case c.BestIsAhead:
		fmt.Fprintf(&text, "%s has the best mean, and is ahead of every other beyond chance.", best)
	case tied:
		fmt.Fprintf(&text, "No variant is ahead: %s ties for the best mean.", best)
	case others == 1:
		fmt.Fprintf(&text, "%s has the better mean, but there are too few runs to tell that it is really ahead.", best)
	default:
		fmt.Fprintf(&text, "%s has the best mean, but there are too few runs to tell that it is ahead of %d of the other %d.",
			best, others-count(behind, stats.Worse), others)
	}
	if c.Baseline != "" {
		fmt.Fprintf(&text, " Against %s: %d better, %d worse, %d with too few runs to tell.", c.Baseline,
			count(fromBaseline, stats.Better), count(fromBaseline, stats.Worse), count(fromBaseline, stats.Unclear))
	}
	return text.String()
}

// String lists the counts that are not zero, as in "2 stale, 1 retracted".
func (l LeftOut) String() string {
	reasons := []string{"stale", "retracted", "without the metric", "with no usable number", "unreadable"}
	var parts []string
	for i, n := range []int{l.Stale, l.Retracted, l.WithoutMetric, l.NotANumber, l.Unreadable} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", reasons[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// WholeComparison is Compare with every page joined, for a terminal. With a limit it is the first page alone.
func (s *Store) WholeComparison(ctx context.Context, req CompareRequest) (Comparison, error) {
	all, err := s.Compare(ctx, req)
	for err == nil && all.Truncated && req.Limit == 0 {
		var next Comparison
		req.Cursor = all.NextCursor
		next, err = s.Compare(ctx, req)
		all.Rows, all.Portion = append(all.Rows, next.Rows...), next.Portion
	}
	all.Count = len(all.Rows)
	return all, err
}

// Measures returns the names of the metrics and of the parameters that runs have, up to a thousand of each.
func (s *Store) Measures(ctx context.Context) (metrics, params []string, err error) {
	err = s.view(ctx, func(v *index.View) (err error) {
		if metrics, err = v.ValueNames(ctx, index.MetricPrefix, maxValueNames); err == nil {
			params, err = v.ValueNames(ctx, index.ParamPrefix, maxValueNames)
		}
		return err
	})
	return metrics, params, err
}

// ParseParams reads filters of the form NAME=VALUE.
func ParseParams(pairs []string) (*jsjson.Object, error) {
	params := &jsjson.Object{}
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			return nil, fault.New(notebook.CodeInvalidValue, "%.80q is not NAME=VALUE, such as lr=0.1", pair).With("field", "params")
		}
		value, err := jsjson.Parse([]byte(text))
		if err != nil {
			value = text
		}
		params.Set(strings.TrimSpace(name), value)
	}
	return params, nil
}
