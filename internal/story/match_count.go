package story

import (
	"fmt"
	"slices"
	"strings"
)

// called is the tool-called matcher.
type called struct {
	filter *filter
	min    int
	max    *int
}

func readCalled(in reader) rule {
	r := &called{filter: readFilter(in), min: 1, max: in.count("max")}
	least := in.count("min")
	if least != nil {
		r.min = *least
	}
	switch {
	case r.max == nil && r.min == 0:
		in.fail("min", "0 with no max holds for every run; add max, or raise min")
	case r.max != nil && r.min > *r.max && least == nil:
		in.fail("max", "0 can never hold, since min is 1 by default; add min: 0, or use tool-not-called")
	case r.max != nil && r.min > *r.max:
		in.fail("min", "%d is above max, %d, so this can never hold", r.min, *r.max)
	}
	return r
}

func (r *called) names() []string { return r.filter.tools }

func (r *called) String() string {
	if r.min == 1 && r.max == nil {
		return "calls " + r.filter.text
	}
	return fmt.Sprintf("makes %s to %s", r.bounds(), r.filter)
}

func (r *called) bounds() string {
	switch {
	case r.max == nil:
		return "at least " + plural(r.min, "call")
	case r.min == *r.max:
		return "exactly " + plural(r.min, "call")
	case r.min == 0:
		return "at most " + plural(*r.max, "call")
	}
	return fmt.Sprintf("%d to %d calls", r.min, *r.max)
}

func (r *called) judge(t *timeline) finding {
	hits := t.hits(r.filter)
	var suspects []hit
	if r.max != nil {
		suspects = t.suspects(r.filter)
	}
	f := finding{matched: sure(hits), final: r.max != nil && len(suspects) > *r.max, idle: len(t.events) == 0}
	counted := func() string { return fmt.Sprintf("expected %s to %s, found %d", r.bounds(), r.filter, len(f.matched)) }
	switch {
	case f.final && len(sure(suspects)) > *r.max:
		f.matched = sure(suspects)
		f.blamed = f.matched[*r.max:]
		f.reason = fmt.Sprintf("%s; %s is the first too many", counted(), f.blamed[0])
	case len(hits) < r.min:
		f.reason, f.final = counted(), false
		f.lacking = true
		var why string
		if why, f.blamed = t.nearestMiss(r.filter, t.events); len(hits) == 0 {
			why, f.blamed = t.absence(r.filter)
		}
		if why != "" {
			f.reason += "; " + why
		}
	case f.final:
		f = undecided(r.filter, suspects)
		f.final = true
	case len(f.matched) < r.min:
		return undecided(r.filter, hits)
	default:
		f.truth, f.reason = yes, fmt.Sprintf("found %s to %s", plural(len(f.matched), "call"), r.filter)
	}
	if r.max == nil {
		return f
	}
	return t.unlessUnseen(f, r.filter.tools)
}

// notCalled is the tool-not-called matcher without "after".
type notCalled struct{ filter *filter }

func readNotCalled(r reader) rule {
	subject := readFilter(r)
	if r.has("after") {
		return &notCalledAfter{readLink(r, subject, readNestedFilter(r.child("after"), r.value("after")))}
	}
	if r.has("same") {
		r.fail("same", "needs after: it compares a call with an earlier one")
	}
	return notCalled{subject}
}

func (r notCalled) picks() *filter  { return r.filter }
func (r notCalled) names() []string { return r.filter.tools }
func (r notCalled) String() string  { return "never calls " + r.filter.text }

func (r notCalled) judge(t *timeline) finding {
	hits := t.suspects(r.filter)
	if matched := sure(hits); len(matched) > 0 {
		return forbidden(matched, "is forbidden")
	}
	if len(hits) > 0 {
		doubt := undecided(r.filter, hits)
		doubt.final = true
		return doubt
	}
	return t.unlessUnseen(finding{truth: yes, reason: "found no call to " + r.filter.text, idle: len(t.events) == 0}, r.filter.tools)
}

// forbidden is the finding for calls that should not have been made.
func forbidden(calls []*event, complaint string) finding {
	reason := calls[0].String() + " " + complaint
	if input := calls[0].Input; input.recorded {
		reason += "; its input was " + preview(input.json)
	}
	if len(calls) > 1 {
		reason += fmt.Sprintf(" (and %s like it)", plural(len(calls)-1, "more call"))
	}
	return finding{truth: no, reason: reason, matched: calls, blamed: calls, final: true}
}

// onlyTools is the only-tools matcher.
type onlyTools struct{ tools []string }

func readOnlyTools(in reader) rule {
	r := onlyTools{readToolNames(in, "tools")}
	if slices.Contains(r.tools, anyTool) {
		in.fail("tools", `"*" allows every tool, so this holds for every run`)
	}
	return r
}

func (r onlyTools) names() []string { return r.tools }
func (r onlyTools) String() string  { return "calls only " + strings.Join(r.tools, ", ") }

func (r onlyTools) judge(t *timeline) finding {
	f := finding{truth: yes, reason: "no other tool was called", idle: len(t.events) == 0}
	for _, e := range t.events {
		switch a := named(r.tools, e.Name); {
		case a.truth == no:
			f.matched = append(f.matched, e)
		case a.truth == maybe && f.truth == yes:
			f.truth, f.blamed, f.final = maybe, []*event{e}, true
			f.reason = fmt.Sprintf("cannot tell whether %s is allowed: %s", e, a.why)
		}
	}
	if len(f.matched) > 0 {
		return forbidden(f.matched, "is not among the allowed tools")
	}
	return t.unlessUnseenBut(f, r.tools)
}
