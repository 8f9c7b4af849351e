package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	wholeTimeline = 20 // a run of up to this many calls is shown whole
	edgeCalls     = 3  // shown at each end of a longer one, and on each side of a blamed call
	maxBlamed     = 4  // calls that get such a window
	maxBar        = 24 // columns
	maxIDWidth    = 32
)

// timeline writes a run's calls, with a mark at those that a failure points at.
func (p *printer) timeline(run Run, blamedIDs []string) {
	calls := run.ObservedRun.ToolCalls
	if len(calls) == 0 {
		return
	}
	blamed := make(map[string]bool, len(blamedIDs))
	for _, id := range blamedIDs {
		blamed[id] = true
	}
	shown := window(calls, blamed)
	bars := overlapBars(run.Evidence, shown)
	idWidth := 0
	for _, i := range shown {
		idWidth = max(idWidth, min(term.Width(p.excerpt(calls[i].CallID)), maxIDWidth))
	}
	p.line()
	for n, i := range shown {
		if n > 0 && i-shown[n-1] > 1 {
			p.line("     ", p.screen.Dim(fmt.Sprintf("⋮ %d more", i-shown[n-1]-1)))
		}
		call, pointer := calls[i], "  "
		if blamed[call.CallID] {
			pointer = p.screen.Red("❯ ")
		}
		id := term.Pad(term.Fit(p.excerpt(call.CallID), idWidth), idWidth)
		p.call("   "+pointer+p.screen.Dim(id)+" "+p.screen.Cyan(bars[i]), call)
	}
}

func (p *printer) call(prefix string, call story.ObservedCall) {
	mark, outcome := p.screen.Green("✓"), p.excerpt(call.Output)
	switch call.Status {
	case story.StatusError:
		mark, outcome = p.screen.Red("✗"), cmp.Or(outcome, "failed")
		if call.Error != nil {
			outcome = p.excerpt(call.Error.Message)
		}
	case story.StatusUnknown:
		mark, outcome = p.screen.Yellow("?"), cmp.Or(outcome, "no result")
	}
	head := prefix + mark + " " + p.screen.Bold(p.excerpt(call.Name)) + " "
	var took string
	if d, err := time.ParseDuration(call.Duration); err == nil {
		took = " " + duration(d.Milliseconds())
	}
	if outcome != "" {
		outcome = " → " + outcome
	}
	// The input matters more, but a long one must not push the outcome off the line.
	room := max(p.width-term.Width(head)-len(took), 12)
	input := term.Fit(p.excerpt(call.Input), max(room-term.Width(outcome), room*2/3))
	p.fitted(head, input, p.screen.Dim(term.Fit(outcome, room-term.Width(input))+took))
}

// window returns the indexes of the calls worth showing, in order.
func window(calls []story.ObservedCall, blamed map[string]bool) []int {
	var shown []int
	include := func(from, to int) {
		for i := max(from, 0); i < min(to, len(calls)); i++ {
			shown = append(shown, i)
		}
	}
	if len(calls) <= wholeTimeline {
		include(0, len(calls))
	}
	include(0, edgeCalls)
	include(len(calls)-edgeCalls, len(calls))
	windows := 0
	for i, call := range calls {
		if blamed[call.CallID] && windows < maxBlamed {
			include(i-edgeCalls, i+edgeCalls+1)
			windows++
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// overlapBars draws when each shown call ran, by index. It draws nothing unless
// two of them overlap, since the order of the lines already says the rest. A
// column is an event and not a length of time, so a short overlap is as plain as a long one.
func overlapBars(run *story.Run, shown []int) map[int]string {
	if run == nil {
		return nil
	}
	spans := make([][2]int64, len(shown))
	var moments []int64
	overlap := false
	for n, i := range shown {
		start, end, ok := span(run.Calls[i])
		if !ok {
			return nil
		}
		overlap = overlap || slices.ContainsFunc(spans[:n], func(s [2]int64) bool { return start < s[1] && s[0] < end })
		spans[n], moments = [2]int64{start, end}, append(moments, start, end)
	}
	if !overlap {
		return nil
	}
	slices.Sort(moments)
	moments = slices.Compact(moments)
	width := min(len(moments), maxBar)
	column := func(moment int64) int { return slices.Index(moments, moment) * width / len(moments) }
	bars := make(map[int]string, len(shown))
	for n, i := range shown {
		from, to := column(spans[n][0]), column(spans[n][1])
		bars[i] = term.Pad(strings.Repeat(" ", from)+strings.Repeat("━", to-from+1), width+1)
	}
	return bars
}

// span returns when a call started and finished, on whichever clock recorded it.
func span(call story.Call) (start, end int64, ok bool) {
	if call.Start > 0 {
		return int64(call.Start), int64(cmp.Or(call.End, story.Never)), true
	}
	began, ended := call.Times()
	return began.UnixMicro(), ended.UnixMicro(), !began.IsZero() && !ended.IsZero()
}
