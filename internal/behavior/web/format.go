package web

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/behavior/trials"
	"github.com/ethogram/ethogram/internal/bound"
)

var functions = template.FuncMap{
	"brief":        brief,
	"executionURL": executionURL,
	"milliseconds": milliseconds,
	"seconds":      func(ms int64) string { return fmt.Sprintf("%.1f s", float64(ms)/1000) },
	"tone":         func(status behavior.Status) string { return tones[status] },
	"steps":        func(path string) []string { return strings.SplitAfter(path, "/") },
	"trialsURL":    trialsURL,
	"outcomeTone":  func(outcome trials.Outcome) string { return outcomeTones[outcome] },
	"number":       trials.Number,
	"span":         trials.Span,
	"outside":      play.OutsideWarning,
	"cut":          func(text string) string { return bound.Clip(text, 160) },
	"times":        func(repeats int) int { return repeats + 1 },
	"clock":        clock,
}

var tones = map[behavior.Status]string{
	behavior.Running: "info", behavior.Paused: "warn", behavior.Success: "pass",
	behavior.Failed: "fail", behavior.Aborted: "idle", behavior.Interrupted: "warn",
}

func milliseconds(ms float64) string {
	if ms > 0 && ms < 0.1 {
		return fmt.Sprintf("%.3f ms", ms)
	}
	return strconv.FormatFloat(math.Round(ms*100)/100, 'f', -1, 64) + " ms"
}

// clock shows a stored timestamp in this machine's time zone, which is the viewer's.
func clock(timestamp string) string {
	t, err := time.Parse(time.RFC3339, timestamp)
	if err != nil {
		return timestamp
	}
	return t.Local().Format("2 Jan 15:04:05")
}

// The chart's size, in its own coordinates. Each sample is one unit wide. The minimum width keeps a few bars from
// looking like blocks.
const (
	chartHeight   = 100
	minChartWidth = 40
)

// A chart has a bar for each recent sample of the slowest tick, the newest on the right.
type chart struct {
	TopMs, BudgetMs float64
	Width           int
	Bars            []bar
}

type bar struct {
	X, Y, Height float64
	Late         bool // the tick took longer than the tick period
}

func newChart(samples []float64, tickRate float64) *chart {
	if len(samples) == 0 || tickRate <= 0 {
		return nil
	}
	c := &chart{TopMs: roundUp(slices.Max(samples)), BudgetMs: 1000 / tickRate, Width: max(len(samples), minChartWidth)}
	for i, ms := range samples {
		height := math.Max(math.Round(ms/c.TopMs*chartHeight), 1)
		c.Bars = append(c.Bars, bar{float64(c.Width - len(samples) + i), chartHeight - height, height, ms > c.BudgetMs})
	}
	return c
}

// roundUp returns the least of 0.1, 0.2, 0.5, 1, 2, 5, 10 and so on that is at least ms.
func roundUp(ms float64) float64 {
	for decade := 0.1; ; decade *= 10 {
		for _, step := range []float64{1, 2, 5} {
			if decade*step >= ms {
				return decade * step
			}
		}
	}
}
