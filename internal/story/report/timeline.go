package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	wholeTimeline = 20 // a run of up to this many calls is shown whole
	edgeCalls     = 3  // calls shown at each end of a longer run, and on each side of a blamed call
	maxBlamed     = 4  // blamed calls that are shown with their neighbours
	maxBar        = 24 // columns
	maxIDWidth    = 32
	maxMessages   = 4  // between two calls
	maxChanges    = 6  // to the state, of one call
	maxUnfolded   = 12 // lines of a blamed call's result
)

// timeline writes a run's calls and the messages between them. It marks the blamed calls: those that a failure's
// reason refers to.
func (p *printer) timeline(run *story.Run, blamedIDs []string) {
	calls, conversation := run.Calls, Conversation(run)
	closing := Closing(run, conversation)
	if len(calls) == 0 && len(closing) == 0 {
		return
	}
	blamed := make(map[string]bool, len(blamedIDs))
	for _, id := range blamedIDs {
		blamed[id] = true
	}
	shown := window(calls, blamed)
	bars := overlapBars(run, shown)
	idWidth := 0
	for _, i := range shown {
		idWidth = max(idWidth, min(term.Width(p.excerpt(calls[i].ID)), maxIDWidth))
	}
	p.line()
	next, unfolded := 0, 0
	for _, i := range shown {
		if i > next {
			p.line("     ", p.screen.Dim(fmt.Sprintf("⋮ %d more", i-next)))
		}
		p.messages(slices.Concat(conversation[next:i]...), conversation[i])
		next = i + 1
		call, pointer := calls[i], "  "
		if blamed[call.ID] {
			pointer = p.screen.Red("❯ ")
		}
		id := term.Pad(term.Fit(p.excerpt(call.ID), idWidth), idWidth)
		if cut := p.call("   "+pointer+p.screen.Dim(id)+" "+p.screen.Cyan(bars[i]), call); cut && blamed[call.ID] && unfolded < maxBlamed {
			p.unfold(call.Output)
			unfolded++
		}
		p.some("         ", mapped(call.Changes, func(c story.Change) string {
			return p.screen.Cyan("state ") + p.screen.Dim(p.excerpt(Altered(c)))
		}), maxChanges)
		if call.Injected != nil {
			p.fitted("         ", p.screen.Cyan("the model was shown "), p.screen.Dim(p.excerpt(outcomeOf(*call.Injected))))
		}
	}
	p.messages(nil, closing)
}

// messages writes the last few messages of before, which precede a call. skipped holds the messages of calls that
// are not shown. The user's last message is always written, because userSaid is judged on it.
func (p *printer) messages(skipped, before []story.Message) {
	all := slices.Concat(skipped, before)
	from, lastSaid := len(all)-min(len(before), maxMessages), -1
	for i, m := range all {
		if m.Role == story.RoleUser {
			lastSaid = i
		}
	}
	for i, m := range all {
		if i == from && from > len(skipped) {
			p.line("     ", p.screen.Dim("⋮"))
		}
		if i >= from || i == lastSaid {
			p.fitted("     ", p.screen.Cyan(term.Pad(Speaker(m), len("Agent"))), "  ", p.excerpt(m.Text))
		}
	}
}

// call writes a call in one line, and reports whether its result had to be cut.
func (p *printer) call(prefix string, call story.Call) (cut bool) {
	mark := p.screen.Green("✓")
	switch call.Status {
	case story.StatusError:
		mark = p.screen.Red("✗")
	case story.StatusUnknown:
		mark = p.screen.Yellow("?")
	}
	head := prefix + mark + " " + p.screen.Bold(p.excerpt(call.Name)) + " "
	var took string
	if call.DurationMs != nil {
		took = " " + duration(int64(*call.DurationMs))
	}
	outcome := p.excerpt(outcomeOf(call.Result()))
	if outcome != "" {
		outcome = " → " + outcome
	}
	// The input matters more, but a long one must not push the outcome off the line.
	room := max(p.width-term.Width(head)-len(took), 12)
	input, _ := Unquoted(call.Input)
	input = term.Fit(p.excerpt(input), max(room-term.Width(outcome), room*2/3))
	p.fitted(head, input, p.screen.Dim(term.Fit(outcome, room-term.Width(input))+took))
	return term.Width(outcome) > room-term.Width(input)
}

// unfold writes the start of an object or an array, indented.
func (p *printer) unfold(v story.Value) {
	const maxBytes = 1 << 20
	if text, _ := Unquoted(v); len(text) <= maxBytes && strings.IndexAny(text, "{[") == 0 {
		lines := strings.Split(jsjson.Indent([]byte(text)), "\n")
		p.some("         ", mapped(lines, func(line string) string { return p.screen.Dim(term.Clean(line)) }), maxUnfolded)
	}
}

// window returns the indexes of the calls worth showing, in order.
func window(calls []story.Call, blamed map[string]bool) []int {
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
		if blamed[call.ID] && windows < maxBlamed {
			include(i-edgeCalls, i+edgeCalls+1)
			windows++
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// overlapBars returns a bar for each shown call, by index, that shows when the call ran. It returns nil if no calls
// overlap, because the order of the lines is then enough. A column stands for an event and not for a length of
// time, so a short overlap is as visible as a long one.
func overlapBars(run *story.Run, shown []int) map[int]string {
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
