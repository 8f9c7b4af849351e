package web

import (
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/trials"
	"github.com/ethogram/ethogram/internal/webpage"
)

// The margin and the width of the plot's scale, in per cent. The margin keeps a dot at either end from being cut off.
const plotMargin, plotWidth = 2.0, 96.0

// dotRows is how many heights the dots are spread over, so that equal scores do not hide one another.
const dotRows = 7

// A plot is a run of trials on one scale.
type plot struct {
	surround
	*trials.Report
	Low, High float64
}

func newPlot(around surround, report *trials.Report) *plot {
	p := &plot{surround: around, Report: report, Low: math.Inf(1), High: math.Inf(-1)}
	for _, v := range report.Variants {
		if v.Interval != nil {
			p.Low, p.High = min(p.Low, v.Interval[0]), max(p.High, v.Interval[1])
		}
		for _, t := range v.Trials {
			if t.Score != nil {
				p.Low, p.High = min(p.Low, *t.Score), max(p.High, *t.Score)
			}
		}
	}
	return p
}

// Scored reports whether there is anything to plot.
func (p *plot) Scored() bool { return p.Low <= p.High }

// At returns a score's place across the plot.
func (p *plot) At(score float64) string {
	part := 0.5
	if p.High > p.Low {
		part = (score - p.Low) / (p.High - p.Low)
	}
	return fmt.Sprintf("%.2f%%", plotMargin+plotWidth*part)
}

// Height returns the height of a variant's nth dot.
func (p *plot) Height(n int) int { return 7 + 3*(n*3%dotRows) }

var outcomeTones = map[trials.Outcome]string{
	trials.Passed: "pass", trials.Lasted: "info", trials.Failed: "fail", trials.Unfinished: "warn", trials.Errored: "warn",
}

func trialsURL(id string) string { return "/trials/" + url.PathEscape(id) }

func (s *server) trials(w http.ResponseWriter, r *http.Request, project *engine.Project) error {
	report, err := trials.Stored(r.Context(), project, r.PathValue("id"))
	if err != nil {
		return err
	}
	s.site.Render(w, http.StatusOK, webpage.Page{
		Title: "Trials of " + report.BehaviorName, Subject: project.Slug, Nav: navigation("/trials"), Template: "plot",
		Data: newPlot(surroundOf(project, trialsURL(report.ID)), report),
	})
	return nil
}
