package web

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

const maxCharts = 24

// The area that points fall in, inside the template's viewBox of 280 by 124. The labels of the highest and
// the lowest value stand above and below it, where they have the whole width.
const (
	plotLeft, plotRight = 6.0, 274.0
	plotTop, plotBottom = 22.0, 88.0
	// Past this many runs, points shrink so that they do not merge.
	crowded = 30
)

// A chart is one metric over a proposal's runs, which are evenly spaced in the
// order they ran: they come in bursts, and a time axis would heap them up.
type chart struct {
	Name        string
	Low, High   float64
	Points      []point
	First, Last point
	From, To    string // the labels of the first and the last run
	Line        string
	Radius      float64
}

type point struct {
	X, Y, Value float64
	Run         store.Experiment
}

// charts returns a chart for each metric of runs, which go from oldest to newest,
// and whether there were too many to draw them all. Retracted runs are left out.
func charts(runs []store.Experiment) (all []chart, more bool) {
	for _, run := range runs {
		if run.Retracted {
			continue
		}
		metrics, _ := run.Metrics.(*jsjson.Object)
		for name, value := range metrics.All() {
			number, ok := value.(json.Number)
			if !ok || math.IsInf(jsjson.Float(number), 0) {
				continue
			}
			i := slices.IndexFunc(all, func(c chart) bool { return c.Name == name })
			if i < 0 && len(all) < maxCharts {
				i, all = len(all), append(all, chart{Name: name})
			}
			if i < 0 {
				more = true
				continue
			}
			all[i].Points = append(all[i].Points, point{Value: jsjson.Float(number), Run: run})
		}
	}
	for i := range all {
		all[i].layOut()
	}
	return all, more
}

// Figure writes a value in enough digits for the chart's span.
func (c chart) Figure(value float64) string { return notebook.Figure(value, c.High-c.Low) }

func (c *chart) layOut() {
	c.Low, c.High, c.Radius = math.Inf(1), math.Inf(-1), 4
	for _, p := range c.Points {
		c.Low, c.High = min(c.Low, p.Value), max(c.High, p.Value)
	}
	if len(c.Points) > crowded {
		c.Radius = 2
	}
	var line strings.Builder
	for i := range c.Points {
		p := &c.Points[i]
		p.X = between(plotLeft, plotRight, float64(i), float64(len(c.Points)-1))
		// Halved, so that the span of two huge values cannot overflow.
		p.Y = between(plotBottom, plotTop, p.Value/2-c.Low/2, c.High/2-c.Low/2)
		fmt.Fprintf(&line, "%g,%g ", p.X, p.Y)
	}
	c.Line, c.First, c.Last = line.String(), c.Points[0], c.Points[len(c.Points)-1]
	first, last := c.First.Run.RunTimestamp, c.Last.Run.RunTimestamp
	if c.From, c.To = formatTime(first, dayLayout), formatTime(last, dayLayout); c.From == c.To {
		c.From, c.To = formatTime(first, "2 Jan, 15:04:05"), formatTime(last, "15:04:05 UTC")
	}
}

// between returns the coordinate that is part of the whole way from a to b, or the middle if there is no way to go.
func between(a, b, part, whole float64) float64 {
	share := 0.5
	if whole > 0 {
		share = part / whole
	}
	return math.Round((a+(b-a)*share)*10) / 10
}
