package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

// Merge joins two sources of one run: what the model asked for, from the model tap or a trace,
// and what the MCP tap or callTool saw run. It changes neither.
//
// A call that both sources saw becomes one call, with its start from asked and its result from ran.
// A call that only one source saw is kept. The conversation comes from asked, and so do the tokens if asked has any.
func Merge(asked, ran *story.Run) *story.Run {
	run := *asked
	run.Calls, run.Messages, run.Gaps = slices.Clone(asked.Calls), slices.Clone(asked.Messages), slices.Clone(asked.Gaps)
	run.Gaps = slices.DeleteFunc(run.Gaps, func(g story.Gap) bool { return g.Kind == story.GapJoined }) // a live run is known to be one run
	takeFacts(&run, ran)
	run.FinishReason = cmp.Or(asked.FinishReason, ran.FinishReason)
	if run.Usage.Total == nil && ran.Usage.Total != nil {
		run.Usage = ran.Usage
	}
	run.Declared = story.Signatures{}
	maps.Copy(run.Declared, asked.Declared)
	for tool, arguments := range ran.Declared {
		if len(arguments) > 0 || run.Declared[tool] == nil {
			run.Declared[tool] = arguments
		}
	}
	served := map[string]bool{}
	for _, gap := range ran.Gaps {
		for _, tool := range gap.Except {
			served[tool] = true
		}
		if gap.Kind != story.GapUnserved && gap.Kind != story.GapUnwatched { // the model's side sees every tool
			run.Gaps = append(run.Gaps, gap)
		}
	}
	for _, call := range ran.Calls {
		served[call.Name] = true
	}
	for i, call := range run.Calls {
		if prefix := tapPrefix().FindString(call.Name); !served[call.Name] && prefix != "" && served[call.Name[len(prefix):]] {
			run.Calls[i].Name = "mcp__ethogram__" + call.Name[len(prefix):]
		}
	}
	m := &merger{run: &run, ran: slices.Clone(ran.Calls)}
	m.pair()
	m.interleave()
	m.join()
	return &run
}

// tapPrefix matches the ways in which hosts put the MCP tap's name before a tool's.
var tapPrefix = lazy.Regexp(`^(mcp[-_.:/]{1,2})?ethogram(__|[-_.:/])`)

type merger struct {
	run     *story.Run
	ran     []story.Call
	partner []*story.Call // for each of ran, the call of run that asked for it, or nil
}

// lookahead is how many unpaired requests for one tool a call is compared with. It keeps a long run linear.
const lookahead = 256

// pair finds the request for each call that ran. A framework may add, drop or convert arguments,
// so it makes several passes. The first pairs equal calls, and each later pass accepts more difference.
func (m *merger) pair() {
	m.partner = make([]*story.Call, len(m.ran))
	taken := map[*story.Call]bool{}
	for _, alike := range []func(asked, ran *story.Call) bool{
		func(a, b *story.Call) bool { return holds(a, b) && holds(b, a) && a.Status == b.Status },
		func(a, b *story.Call) bool { return holds(a, b) && holds(b, a) },
		func(a, b *story.Call) bool { return holds(a, b) || holds(b, a) },
		func(_, _ *story.Call) bool { return true },
	} {
		queues := map[string][]*story.Call{}
		for i := range m.run.Calls {
			if call := &m.run.Calls[i]; !taken[call] {
				queues[call.Name] = append(queues[call.Name], call)
				if bare := call.BareName(); bare != call.Name {
					queues[bare] = append(queues[bare], call)
				}
			}
		}
		for i := range m.ran {
			call := &m.ran[i]
			if m.partner[i] != nil {
				continue
			}
			queue := queues[call.Name]
			for len(queue) > 0 && (taken[queue[0]] || when(call, queue[0]) > 0) {
				queue = queue[1:]
			}
			queues[call.Name] = queue
			for _, request := range queue[:min(len(queue), lookahead)] {
				if !taken[request] && when(call, request) == 0 && alike(request, call) {
					m.partner[i], taken[request] = request, true
					break
				}
			}
		}
	}
}

// holds reports whether a's arguments hold all of b's.
func holds(a, b *story.Call) bool {
	outer, known := a.Arguments()
	inner, alsoKnown := b.Arguments()
	return known && alsoKnown && story.Contains(outer, inner)
}

// when says whether a call started before a request was made (-1), after it was answered (1), or perhaps in between (0).
func when(call, request *story.Call) int {
	if call.Turn > 0 && request.Turn > 0 && call.Turn != request.Turn {
		return cmp.Compare(call.Turn, request.Turn)
	}
	began, _ := call.Times()
	made, answered := request.Times()
	switch {
	case began.IsZero() || request.Start == 0: // a span has no Start, and its clock is too inexact to compare
		return 0
	case began.Before(made.Truncate(time.Millisecond)):
		return -1
	case !answered.IsZero() && began.After(answered):
		return 1
	}
	return 0
}

// A moment is the start or the end of a call, or a message. Each source numbers its moments with a counter of its own.
type moment struct {
	reading *int // the counter's value, in the call or the message
	turn    int
	time    time.Time // zero if not recorded
	isEnd   bool
	pairs   *int // for a call that ran, the reading of its request's start or end on the model's side
}

func moments(calls []story.Call, partners []*story.Call) (all []moment) {
	for i := range calls {
		call := &calls[i]
		began, ended := call.Times()
		start, end := moment{&call.Start, call.Turn, began, false, nil}, moment{&call.End, call.Turn, ended, true, nil}
		if partners != nil && partners[i] != nil {
			start.pairs, end.pairs = new(partners[i].Start), new(partners[i].End)
		}
		all = append(all, start, end)
	}
	return all
}

func inOrder(all []moment) []moment {
	all = slices.DeleteFunc(all, func(m moment) bool { return *m.reading == 0 || *m.reading == story.Never })
	slices.SortStableFunc(all, func(a, b moment) int { return cmp.Compare(*a.reading, *b.reading) })
	return all
}

// interleave renumbers the moments of both sources with one counter. Each source keeps its own order.
// A call runs after the model asked for it, and before the model got its result. Turns, and then times, decide the rest.
func (m *merger) interleave() {
	asked := moments(m.run.Calls, nil)
	for i := range m.run.Messages {
		message := &m.run.Messages[i]
		if len(message.CallIDs) == 0 {
			asked = append(asked, moment{reading: &message.At, turn: message.Turn, isEnd: message.Role == story.RoleUser})
		}
	}
	asked = inOrder(asked)
	ran := inOrder(moments(m.ran, m.partner))
	// ceilings[i] is the first reading on the model's side that must come after ran[i].
	// That is the earliest at which the model got the result of a call that ended at ran[i] or later.
	ceilings := make([]int, len(ran))
	for i, ceiling := len(ran)-1, story.Never; i >= 0; i-- {
		if ran[i].isEnd && ran[i].pairs != nil && *ran[i].pairs > 0 {
			ceiling = min(ceiling, *ran[i].pairs)
		}
		ceilings[i] = ceiling
	}
	clock, renumbered := 0, map[int]int{}
	pass := func() {
		if renumbered[*asked[0].reading] == 0 {
			clock++
			renumbered[*asked[0].reading] = clock
		}
		*asked[0].reading, asked = renumbered[*asked[0].reading], asked[1:]
	}
	for i, event := range ran {
		for len(asked) > 0 && (event.caused(asked[0]) || *asked[0].reading < ceilings[i] && event.follows(asked)) {
			pass()
		}
		clock++
		*event.reading = clock
	}
	for len(asked) > 0 {
		pass()
	}
	for i := range m.run.Messages {
		if message := &m.run.Messages[i]; len(message.CallIDs) > 0 {
			message.At = renumbered[message.At]
		}
	}
}

// caused reports whether other is no later than the request that started this moment's call.
func (m moment) caused(other moment) bool {
	return !m.isEnd && m.pairs != nil && *other.reading <= *m.pairs
}

// follows reports whether m came after the first of others. If their times are equal,
// m comes after a result or a user message, and before an answer of the model.
func (m moment) follows(others []moment) bool {
	for _, other := range others[:min(len(others), lookahead)] {
		switch {
		case other.turn != m.turn && other.turn > 0 && m.turn > 0:
			return other.turn < m.turn
		case other.time.IsZero() && other.isEnd:
			return true
		case !other.time.IsZero():
			return other.time.Before(m.time) || other.isEnd && other.time.Equal(m.time)
		}
	}
	return false
}

// join copies each call's result to its request, and adds the calls that no answer asked for.
func (m *merger) join() {
	clocked := !slices.ContainsFunc(m.run.Calls, func(c story.Call) bool { return c.Start == 0 })
	timed := !slices.ContainsFunc(m.run.Calls, func(c story.Call) bool { return c.StartedAt == "" })
	uses, altered := map[string]int{}, map[string]bool{}
	for _, call := range m.run.Calls {
		uses[call.ID]++
	}
	var unasked []story.Call
	for i, call := range m.ran {
		request := m.partner[i]
		if request == nil {
			call.ID, call.Step = unique(uses, call.ID), nil
			if !clocked {
				call.Start, call.End = 0, 0
			}
			clocked = clocked && call.Start > 0
			unasked = append(unasked, call)
			continue
		}
		_, known := request.Arguments()
		if _, ranKnown := call.Arguments(); ranKnown && !holds(request, &call) {
			altered[call.Name] = altered[call.Name] || known && !holds(&call, request)
			request.Input = call.Input
		}
		result := call.Result()
		if result.Status == story.StatusSuccess && request.Status == story.StatusError {
			result.Status = story.StatusUnknown // it ran, and the model was told that it had failed
		}
		request.SetResult(result)
		request.Changes = call.Changes
		request.DurationMs = cmp.Or(call.DurationMs, request.DurationMs)
		if request.Start > 0 && call.End > 0 {
			request.End, request.EndedAt = call.End, call.EndedAt
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(altered)) {
		if altered[tool] {
			why := fmt.Sprintf("the model asked for %.100q with other arguments than it ran with", tool)
			m.run.Gaps = append(m.run.Gaps, story.Gap{Kind: story.GapRequested, Tools: []string{tool}, Why: why})
		}
	}
	if len(unasked) > 0 && !timed {
		why := "the tap saw calls that the trace lacks, and the trace has no times to place them by"
		m.run.Gaps = append(m.run.Gaps, story.Gap{Kind: story.GapUnordered, Why: why})
	}
	if m.run.Calls = append(m.run.Calls, unasked...); clocked {
		slices.SortStableFunc(m.run.Calls, func(a, b story.Call) int { return cmp.Compare(a.Start, b.Start) })
	}
}
