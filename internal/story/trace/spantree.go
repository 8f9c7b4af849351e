package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/story"
)

// finish groups the spans into runs. Without [Options.Split] they are one run.
// If they form several groups, that run gets a gap which holds each group as a run, so that both can be judged.
func (o *otlpReader) finish() {
	slices.SortStableFunc(o.order, func(a, b *span) int { return a.start.Compare(b.start) })
	threads := map[string]string{} // the conversation id of each trace
	for _, s := range o.order {
		s.up, threads[s.trace] = o.spans[s.trace+"/"+s.parent], cmp.Or(threads[s.trace], s.thread)
	}
	var names []string
	groups := map[string]spanTree{}
	for _, s := range o.order {
		name := s.trace
		if o.opts.Split != SplitTrace {
			name = cmp.Or(threads[s.trace], name)
		}
		if groups[name] = append(groups[name], s); len(groups[name]) == 1 {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !slices.ContainsFunc(groups[name], (*span).matters) })
	joined := story.Gap{Kind: story.GapJoined, Why: fmt.Sprintf("the spans are of %d traces that share no conversation id", len(names))}
	for i := 0; i < len(names) && len(names) > 1 && o.opts.Split != SplitFile; i++ {
		apart := newRecorder(o.opts)
		groups[names[i]].record(apart)
		if part := apart.part(names[i]); o.opts.Split != "" {
			o.parts = append(o.parts, part)
		} else if part.Run != nil {
			joined.Parts = append(joined.Parts, part.Run)
		}
	}
	if joined.Parts != nil {
		o.Gap(joined)
	}
	spanTree(o.order).record(o.recorder)
}

func (s *span) matters() bool { return s.agentic || s.unknown != "" }
func (s *span) isCall() bool  { return s.call != nil }

// A spanTree is the spans of one run, in the order of their starts.
type spanTree []*span

// record writes the run to r. The run has failed if its last outermost span failed, or its last call to a model did.
func (t spanTree) record(r *recorder) {
	inTool, inner, aroundTool := t.below((*span).isCall), t.below((*span).matters), t.above((*span).isCall)
	repeatsUsage, outer := t.above(func(s *span) bool { return s.counted }), t.above((*span).matters)
	var root, model *story.CallError
	var replied time.Time
	steps := map[string]*int{} // by a call's id, the answer that asked for it
	for i, s := range t {
		if s.unknown != "" && (s.agentic || !inTool[s] && !aroundTool[s]) {
			r.unknownKind("a span", s.unknown)
		}
		if !s.agentic {
			continue
		}
		r.acted = true
		r.lasted(s.start, s.end)
		if s.nested && s.up == nil {
			r.gap(story.GapLost, "the span of the whole run is missing, as when an exporter is not flushed")
		}
		if s.invokes && inner[s] && !outer[s] {
			r.gap(story.GapDelegated, "another agent was invoked, and none of its own spans are in this trace")
		}
		if s.isCall() {
			call := *s.call
			call.Step = steps[call.ID]
			r.facts.Calls = append(r.facts.Calls, call)
			if s.start.IsZero() {
				r.gap(story.GapUnordered, "a tool span has no start time")
			} else if s.start.After(replied) {
				r.facts.FinalResponse = nil
			}
			continue
		}
		r.facts.Model, r.facts.Provider = cmp.Or(s.modelName, r.facts.Model), cmp.Or(s.provider, r.facts.Provider)
		if s.reply != nil && !inTool[s] && !s.end.Before(replied) {
			r.facts.FinalResponse, replied = s.reply, s.end
		}
		if !repeatsUsage[s] && (s.counted || s.model) {
			r.facts.Usage.Add(s.usage)
		}
		for _, asked := range s.requested {
			if s.model && asked.id != "" {
				steps[asked.id] = &i
			}
		}
		if !inner[s] {
			root = s.failure
		}
		if s.model && !inTool[s] {
			model = s.failure
		}
	}
	t.countRequests(r)
	if failure := cmp.Or(model, root); failure != nil {
		r.failure = failure.Message
	}
}

// countRequests counts the tools that models asked for. A request with no tool span becomes a gap.
func (t spanTree) countRequests(r *recorder) {
	repeats, repeatsNames := t.above(func(s *span) bool { return s.asksTool }), t.above(func(s *span) bool { return len(s.requested) > 0 })
	unclaimed := 0 // tool spans that follow, and that no later answer accounts for
	for _, s := range slices.Backward(t) {
		for _, asked := range s.requested {
			if !repeatsNames[s] || r.asked[asked.tool] == 0 {
				r.asked[asked.tool]++
			}
		}
		if s.isCall() {
			unclaimed++
		} else if s.asksTool && !repeats[s] && (len(s.requested) == 0 || len(r.facts.Calls) == 0) {
			if unclaimed--; unclaimed < 0 {
				r.gap(story.GapLost, "a model asked for a tool, and no tool span follows; the agent's tools may not be instrumented")
			}
		}
	}
}

// above returns the ancestors of the spans for which is returns true.
func (t spanTree) above(is func(*span) bool) map[*span]bool {
	ancestors := map[*span]bool{}
	for _, s := range t {
		for up := s.up; is(s) && up != nil && !ancestors[up]; up = up.up {
			ancestors[up] = true
		}
	}
	return ancestors
}

// below reports, for each span, whether it descends from a span for which is returns true.
func (t spanTree) below(is func(*span) bool) map[*span]bool {
	descends := map[*span]bool{}
	var visit func(s *span) bool
	visit = func(s *span) bool {
		if _, known := descends[s]; !known {
			descends[s] = false // in case parents form a ring
			descends[s] = s.up != nil && (is(s.up) || visit(s.up))
		}
		return descends[s]
	}
	for _, s := range t {
		visit(s)
	}
	return descends
}
