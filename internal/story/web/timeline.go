package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

const (
	maxShownCalls = 5_000 // of one run
	maxPreview    = 120   // of an input, in a call's row
	minBarWidth   = 0.8   // percent; an instant must still be seen
)

// A timeline is a run's calls as bars on one axis, so that overlap shows.
type timeline struct {
	Calls   []*callView
	Closing []messageView // after the last call
	Caption string        // what the axis is
	Talks   bool          // it has messages

	byID map[string]*callView
}

// Shown returns the first calls, and any later one that an expectation links to.
func (t timeline) Shown() []*callView {
	return slices.DeleteFunc(slices.Clone(t.Calls), func(c *callView) bool { return c.Number > maxShownCalls && !c.linked })
}

type messageView struct {
	Speaker, Text string
	FromUser      bool
}

func viewMessages(messages []story.Message) (views []messageView) {
	for _, m := range messages {
		views = append(views, messageView{report.Speaker(m), clip(m.Text), m.Role == story.RoleUser})
	}
	return views
}

// A callView shows one call. Its methods build the texts, so a call that is not shown costs little.
type callView struct {
	Number   int
	Anchor   string
	Before   []messageView
	Status   story.Status
	Blamed   story.Verdict // of an expectation that points at it
	X, Width string        // percent of the axis

	call   *story.Call
	linked bool
}

func (c *callView) ID() string       { return clip(c.call.ID) }
func (c *callView) Name() string     { return clip(c.call.Name) }
func (c *callView) Duration() string { return duration(c.call.DurationMs) }
func (c *callView) Injected() bool   { return c.call.Injected != nil }

func (c *callView) Preview() string {
	input, _ := report.Unquoted(c.call.Input)
	return bound.Clip(input, maxPreview)
}

// Changes says what the call did to the state.
func (c *callView) Changes() (lines []string) {
	for _, change := range c.call.Changes {
		lines = append(lines, report.Altered(change))
	}
	return lines
}

// Exchange returns what went in and came out, as far as that was recorded.
func (c *callView) Exchange() []fact {
	parts := []fact{valueFact("Input", c.call.Input), resultFact("Output", "Error", c.call.Result())}
	if shown := c.call.Injected; shown != nil {
		parts = append(parts, resultFact("Injected: the model was shown", "Injected: the model was shown the error", *shown))
	}
	return known(parts)
}

func resultFact(label, errorLabel string, r story.Result) fact {
	if e := r.Error; e != nil {
		return fact{errorLabel, clip(strings.TrimPrefix(e.Name+": "+e.Message, ": "))}
	}
	return valueFact(label, r.Output)
}

// valueFact shows JSON indented, and text of several lines as lines. The label says where quotes were taken off.
func valueFact(label string, v story.Value) fact {
	compactJSON, wasText := report.Unquoted(v)
	value, _ := v.JSON()
	switch text, _ := value.(string); {
	case wasText:
		return fact{label + " (JSON in a string)", indented(compactJSON)}
	case strings.Contains(text, "\n"):
		return fact{label + " (text)", clip(text)}
	}
	return fact{label, indented(compactJSON)}
}

// An axis is one way to place calls on the timeline. place returns false if the evidence lacks the facts that it
// needs. An end of +Inf is a call that never finished.
type axis struct {
	caption string
	place   func(position int, call *story.Call) (start, end float64, ok bool)
}

// axes are tried in order. The recorder's counter comes before the clock, because the matchers use it, and because
// it shows overlap even between calls that take no time.
var axes = []axis{
	{"Each bar runs from a call's start to its finish, in the order of events. Bars that overlap ran in parallel.",
		func(_ int, c *story.Call) (float64, float64, bool) {
			if c.End == story.Never || c.End == 0 {
				return float64(c.Start), math.Inf(1), c.Start > 0
			}
			return float64(c.Start), float64(c.End), c.Start > 0
		}},
	{"Each bar runs from a call's start to its finish, by the reported times. Bars that overlap ran in parallel.",
		func(_ int, c *story.Call) (float64, float64, bool) {
			began, ended := c.Times()
			return float64(began.UnixMicro()), float64(cmp.Or(ended, began).UnixMicro()), !began.IsZero()
		}},
	{"Calls are placed by step. Those of one step were issued together.",
		func(_ int, c *story.Call) (float64, float64, bool) {
			if c.Step == nil {
				return 0, 0, false
			}
			return float64(*c.Step), float64(*c.Step) + 0.9, true
		}},
	{"Calls are in the order reported. The evidence does not show whether any overlapped.",
		func(position int, _ *story.Call) (float64, float64, bool) {
			return float64(position), float64(position) + 0.9, true
		}},
}

func newTimeline(run *story.Run, anchor string) timeline {
	conversation := report.Conversation(run)
	t := timeline{byID: map[string]*callView{}, Closing: viewMessages(report.Closing(run, conversation))}
	t.Talks = t.Closing != nil
	for i, call := range run.Calls {
		view := &callView{Number: i + 1, Anchor: fmt.Sprintf("%s-call%d", anchor, i+1), Status: call.Status, call: &run.Calls[i]}
		view.Before = viewMessages(conversation[i])
		t.Talks = t.Talks || view.Before != nil
		t.Calls, t.byID[call.ID] = append(t.Calls, view), view
	}
	t.Caption = axes[slices.IndexFunc(axes, func(a axis) bool { return t.draw(run.Calls, a) })].caption
	return t
}

// draw gives each call its bar, if the axis can place them all.
func (t *timeline) draw(calls []story.Call, a axis) bool {
	first, last := math.Inf(1), math.Inf(-1)
	for i := range calls {
		start, end, ok := a.place(i, &calls[i])
		if !ok {
			return false
		}
		if math.IsInf(end, 1) {
			end = start + 1
		}
		first, last = min(first, start), max(last, end)
	}
	span := max(last-first, 1)
	for i, view := range t.Calls {
		start, end, _ := a.place(i, &calls[i])
		width := max(100*((min(end, last)-start)/span), minBarWidth)
		view.X, view.Width = fmt.Sprintf("%.2f%%", min(100*((start-first)/span), 100-width)), fmt.Sprintf("%.2f%%", width)
	}
	return true
}

// blame marks the calls that an expectation points at, and returns them.
func (t *timeline) blame(ids []string, verdict story.Verdict) (calls []*callView) {
	for _, id := range slices.Compact(slices.Clone(ids)) {
		call := t.byID[id]
		if call == nil { // in a report that was edited
			continue
		}
		if call.Blamed != story.Fail {
			call.Blamed = verdict
		}
		calls = append(calls, call)
	}
	return calls
}
