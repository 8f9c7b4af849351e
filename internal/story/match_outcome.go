package story

import (
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// budget is the within-budget matcher.
type budget struct {
	calls      *int
	tokens, ms *float64
}

func readBudget(in reader) rule {
	r := &budget{calls: in.count("calls"), tokens: in.amount("tokens"), ms: in.amount("ms")}
	if r.calls == nil && r.tokens == nil && r.ms == nil {
		in.fail("", "sets no budget; give calls, tokens or ms")
	}
	return r
}

func (r *budget) names() []string { return nil }

func (r *budget) String() string {
	var limits []string
	if r.calls != nil {
		limits = append(limits, plural(*r.calls, "call"))
	}
	if r.tokens != nil {
		limits = append(limits, jsjson.FormatNumber(*r.tokens)+" tokens")
	}
	if r.ms != nil {
		limits = append(limits, jsjson.FormatNumber(*r.ms)+" ms")
	}
	return "stays within " + strings.Join(limits, " and ")
}

func (r *budget) judge(t *timeline) finding {
	var f finding
	a := certain
	if r.calls != nil {
		f.matched = t.events
		a = within(float64(len(t.events)), t.sawEveryCall([]string{anyTool}).truth == yes, float64(*r.calls), "calls")
		f.blamed = t.events[min(*r.calls, len(t.events)):]
	}
	if r.tokens != nil {
		used, whole := t.Usage.tokens()
		a = a.and(within(used, whole, *r.tokens, "tokens"))
	}
	if r.ms != nil {
		a = a.and(r.judgeTime(t))
	}
	f.truth, f.reason, f.final = a.truth, a.why, a.truth == no
	f.idle = r.tokens == nil && r.ms == nil && len(t.events) == 0
	if a.truth == yes {
		f.reason = "no budget was exceeded"
	}
	return f
}

func (r *budget) judgeTime(t *timeline) answer {
	elapsed, known := t.elapsedMs()
	a := within(elapsed, known, *r.ms, "ms")
	if a.truth == no && elapsed-t.AddedMs <= *r.ms {
		return answer{maybe, fmt.Sprintf("%s, but up to %s ms of that was the tap holding answers back to see whether the agent waits for them",
			a.why, jsjson.FormatNumber(t.AddedMs))}
	}
	return a
}

// within compares an amount with its limit. If whole is false, used is only a lower bound: it can prove that the
// limit was exceeded, but not that it was kept.
func within(used float64, whole bool, limit float64, unit string) answer {
	switch {
	case used > limit:
		return answer{no, fmt.Sprintf("the run took %s %s, over the budget of %s", jsjson.FormatNumber(used), unit, jsjson.FormatNumber(limit))}
	case !whole:
		return answer{maybe, fmt.Sprintf("the evidence does not say how many %s the whole run took", unit)}
	}
	return certain
}

// tokens returns the tokens known to be used, and whether that is all of them.
func (u Usage) tokens() (used float64, whole bool) {
	for _, part := range []*float64{u.Input, u.Output} {
		if part != nil {
			used += *part
		}
	}
	if u.Total != nil {
		return max(used, *u.Total), !u.Partial
	}
	return used, u.Input != nil && u.Output != nil && !u.Partial
}

// response is the response matcher.
type response struct {
	contains []string
	matches  *pattern
	decision *string
}

func readResponse(in reader) rule {
	r := &response{contains: in.texts("contains"), matches: readPattern(in, "matches")}
	if in.has("decision") {
		r.decision = new(in.text("decision"))
	}
	if !in.has("contains") && !in.has("matches") && !in.has("decision") {
		in.fail("", "checks nothing; give contains, matches or decision")
	}
	return r
}

func (r *response) names() []string { return nil }

func (r *response) String() string {
	var claims []string
	for _, text := range r.contains {
		claims = append(claims, "says "+preview(text))
	}
	if r.matches != nil {
		claims = append(claims, fmt.Sprintf("gives a response that matches /%s/", r.matches))
	}
	if r.decision != nil {
		claims = append(claims, "decides "+preview(*r.decision))
	}
	return strings.Join(claims, " and ")
}

func (r *response) judge(t *timeline) finding {
	a := r.judgeText(t.FinalResponse).and(r.judgeDecision(t.Decision))
	if a.truth == yes {
		a.why = "the response is as expected"
	}
	return finding{truth: a.truth, reason: a.why}
}

func (r *response) judgeText(final *string) answer {
	if r.contains == nil && r.matches == nil {
		return certain
	}
	if final == nil {
		return answer{maybe, "no final response was recorded"}
	}
	for _, text := range r.contains {
		if !strings.Contains(*final, text) {
			return answer{no, fmt.Sprintf("the response does not contain %s; it is %s", preview(text), preview(*final))}
		}
	}
	if r.matches != nil && !r.matches.MatchString(*final) {
		return answer{no, fmt.Sprintf("the response does not match /%s/; it is %s", r.matches, preview(*final))}
	}
	return certain
}

func (r *response) judgeDecision(decision *string) answer {
	switch {
	case r.decision == nil:
		return certain
	case decision == nil:
		return answer{maybe, "no decision was recorded; only an execution profile reports one"}
	}
	return unless(difference(*decision, *r.decision, "the decision", true))
}
