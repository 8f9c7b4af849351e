package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/story"
)

// finish puts the run together from the tree of spans.
func (o *otlpReader) finish() error {
	slices.SortStableFunc(o.order, func(a, b *span) int { return a.start.Compare(b.start) })
	inTool := o.below(func(s *span) bool { return s.call != nil })
	if err := o.failure(inTool); err != nil {
		return err
	}
	o.numberSteps()
	var start, end, replied time.Time
	for _, s := range o.order {
		if !s.agentic {
			continue
		}
		o.acted = true
		start = cmp.Or(start, s.start)
		if s.end.After(end) {
			end = s.end
		}
		if s.reply != nil && !inTool[s] && !s.end.Before(replied) {
			o.run.FinalResponse, replied = s.reply, s.end
		}
		if s.nested && o.spans[s.parent] == nil {
			o.gap(story.GapLost, "the span of the whole run is missing, as when an exporter is not flushed")
		}
		if s.call != nil {
			if s.start.IsZero() {
				o.gap(story.GapUnordered, "a tool span has no start time")
			}
			if s.start.After(replied) {
				o.run.FinalResponse = nil
			}
			if s.call.Name == "" {
				return errNameless
			}
			o.run.Calls = append(o.run.Calls, *s.call)
		}
	}
	o.run.StartedAt, o.run.EndedAt = timeText(start), timeText(end)
	o.countRequests()
	o.countTokens()
	return nil
}

// failure returns an error if the run ended in one: in its last outermost span, or in its last call to a model.
func (o *otlpReader) failure(inTool map[*span]bool) error {
	inner := o.below(func(s *span) bool { return s.agentic })
	var root, model *story.CallError
	for _, s := range o.order {
		if s.agentic && s.call == nil && !inner[s] {
			root = s.failure
		}
		if s.model && !inTool[s] {
			model = s.failure
		}
	}
	if failure := cmp.Or(model, root); failure != nil {
		return fmt.Errorf("the run did not finish: %s", failure.Message)
	}
	return nil
}

// numberSteps gives one step to the calls that one answer of a model asked for.
func (o *otlpReader) numberSteps() {
	steps := map[string]*int{} // by the call's id
	for i, s := range o.order {
		for _, asked := range s.requested {
			if s.model && asked.id != "" {
				steps[asked.id] = &i
			}
		}
		if s.call != nil {
			s.call.Step = steps[s.call.ID]
		}
	}
}

// countRequests counts the tools that models asked for, to set against the spans that show them being carried out.
func (o *otlpReader) countRequests() {
	outer := o.above(func(s *span) bool { return s.asksTool })
	turns, unanswered := 0, false
	for _, s := range o.order {
		if s.call != nil {
			unanswered = false
		} else if s.asksTool && !outer[s] && len(s.requested) == 0 {
			turns, unanswered = turns+1, true
		}
		if s.asksTool && len(o.run.Calls) == 0 {
			o.gap(story.GapLost, "a model asked for a tool, but the trace has no tool spans; the agent's tools are not instrumented")
		}
	}
	if unanswered || turns > len(o.run.Calls) {
		o.gap(story.GapLost, "a model asked for a tool that the trace does not name, and no tool span follows")
	}

	outer = o.above(func(s *span) bool { return len(s.requested) > 0 })
	for _, s := range o.order {
		for _, asked := range s.requested {
			if !outer[s] {
				o.asked[asked.tool]++
			}
		}
	}
	for s := range outer {
		for _, asked := range s.requested {
			o.asked[asked.tool] = max(o.asked[asked.tool], 1)
		}
	}
}

// countTokens adds up the innermost spans that report usage.
func (o *otlpReader) countTokens() {
	outer := o.above(func(s *span) bool { return s.usage != nil })
	for _, s := range o.order {
		if !outer[s] && (s.usage != nil || s.model) {
			o.addUsage(s.usage)
		}
	}
}

// above returns the ancestors of the spans that report something, which an ancestor would only repeat.
func (o *otlpReader) above(reports func(*span) bool) map[*span]bool {
	ancestors := map[*span]bool{}
	for _, s := range o.order {
		for up := o.spans[s.parent]; reports(s) && up != nil && !ancestors[up]; up = o.spans[up.parent] {
			ancestors[up] = true
		}
	}
	return ancestors
}

// below returns the descendants of the spans that are of some kind.
func (o *otlpReader) below(is func(*span) bool) map[*span]bool {
	children, descendants := map[*span][]*span{}, map[*span]bool{}
	var queue []*span
	for _, s := range o.order {
		children[o.spans[s.parent]] = append(children[o.spans[s.parent]], s)
		if is(s) {
			queue = append(queue, s)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, s := range children[queue[0]] {
			if !descendants[s] {
				descendants[s], queue = true, append(queue, s)
			}
		}
	}
	return descendants
}
