package story

import (
	"cmp"
	"strconv"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// An Expectation is one named claim about a run.
type Expectation struct {
	ID, Description, FailureDescription string

	Turn    int // the number of the scripted turn that it is judged on; 0 is the whole run
	Matcher Matcher
	Catches []Call         // example calls, each of which makes it fail
	Raw     *jsjson.Object // as authored, extra keys included
}

// expectationIDs holds the expectation ids that a Story has used so far.
type expectationIDs struct{ taken map[string]bool }

// read reads the list at key. readOne is given the id that an entry has by default.
func (ids *expectationIDs) read(r reader, key string, turn int, readOne func(r reader, id string) Expectation) []Expectation {
	if ids.taken == nil {
		ids.taken = map[string]bool{}
	}
	n, prefix := 0, "then-"
	if turn > 0 {
		prefix = "turn-" + strconv.Itoa(turn) + "-then-"
	}
	return each(r, key, func(entry reader, _ any) Expectation {
		n++
		before := len(r.problems)
		e := readOne(entry, prefix+strconv.Itoa(n))
		if len(r.problems) == before {
			e.Catches = each(entry, "catches", e.Matcher.readCatch)
		}
		if ids.taken[e.ID] {
			entry.fail("id", "%q is already the id of another expectation in this Story", e.ID)
		}
		ids.taken[e.ID] = true
		return e
	})
}

func readExported(r reader, _ string) Expectation {
	return Expectation{
		ID: r.text("id"), Description: r.text("description"), FailureDescription: r.text("failureDescription"),
		Matcher: readMatcher(r.child("matcher")), Raw: r.object,
	}
}

var thenSchema = schema.Load("story/then.schema.json")

// ParseThen reads {"then": [...]}: matchers with an optional id and description beside their own fields.
func ParseThen(v any) ([]Expectation, []fault.Problem) {
	return read(thenSchema, v, func(r reader) []Expectation { return new(expectationIDs).read(r, "then", 0, readInline) })
}

func readInline(r reader, id string) Expectation {
	e := Expectation{ID: cmp.Or(r.text("id"), id), Description: r.text("description"), Matcher: readMatcher(r)}
	e.Matcher.Raw = r.object.Without("id", "description", "catches")
	if e.Description == "" {
		e.Description = clip(e.Matcher.rule.String(), maxDescription)
	}
	e.Raw = jsjson.NewObject("id", e.ID, "description", e.Description, "matcher", e.Matcher.Raw)
	if r.has("catches") {
		e.Raw.Set("catches", r.value("catches"))
	}
	return e
}

// readCatch reads an example call, and checks that it would make the matcher fail.
func (m Matcher) readCatch(r reader, _ any) Call {
	call := Call{
		ID: "example", Name: r.text("tool"), Input: Known(cmp.Or[any](r.value("args"), &jsjson.Object{})),
		Status: Status(cmp.Or(r.text("status"), string(StatusSuccess))), Start: 1, End: 2,
	}
	if r.has("result") {
		call.Output = Known(r.value("result"))
	}
	if r.has("userSaid") {
		call.UserSaid = new(r.text("userSaid"))
	}
	switch a := caught(m.rule, newTimeline(&Run{Calls: []Call{call}})); a.truth {
	case no:
		r.fail("", "this call would not make the expectation fail: %s", a.why)
	case maybe:
		r.fail("", "this call does not say enough to make the expectation fail: %s", a.why)
	}
	return call
}

// caught reports whether the single call in t makes the rule fail. Some rules can fail only with other calls
// present. For those, it reports whether the rule's filter matches the call.
func caught(r rule, t *timeline) answer {
	call := t.events[0].Call
	switch r := r.(type) {
	case *notCalledAfter:
		_, tied := r.tie.subjectKey(call)
		return t.test(r.subject, call).and(tied)
	case *called:
		if r.min == 0 {
			return t.test(r.filter, call)
		}
	case *argsFrom:
		return t.test(r.filter, call).and(r.hasPaths(t.events))
	case *anyOf:
		a := certain
		for _, option := range r.options {
			a = a.and(caught(option, t))
		}
		return a
	}
	f := r.judge(t)
	if picker, ok := r.(interface{ picks() *filter }); ok && f.truth == yes {
		if a := t.test(picker.picks(), call); a.truth == no {
			return a
		}
	}
	return answer{f.truth.not(), f.reason}
}
