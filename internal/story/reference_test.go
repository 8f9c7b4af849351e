package story

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

// The reference works on a run of which everything is known, and tries every
// possibility. It shares no code with the matchers.

type plainCall struct {
	tool       string
	arg, out   int
	ok         bool
	start, end int
}

type plainFilter struct {
	tool     string
	arg, out int // 0 is any
	status   string
}

func (f plainFilter) matches(c plainCall) bool {
	return (f.tool == "*" || f.tool == c.tool) && (f.arg == 0 || f.arg == c.arg) &&
		(f.out == 0 || f.out == c.out) && (f.status == "" || (f.status == "success") == c.ok)
}

func (f plainFilter) String() string {
	text := fmt.Sprintf("tool: '%s'", f.tool)
	if f.arg != 0 {
		text += fmt.Sprintf(", args: {n: %d}", f.arg)
	}
	if f.out != 0 {
		text += fmt.Sprintf(", result: {n: %d}", f.out)
	}
	if f.status != "" {
		text += ", status: " + f.status
	}
	return text
}

func drawFilter(t *rapid.T, statuses ...string) plainFilter {
	mostlyAny := rapid.SampledFrom([]int{0, 0, 0, 1, 2})
	return plainFilter{
		tool: rapid.SampledFrom([]string{"a", "b", "*"}).Draw(t, "tool"),
		arg:  mostlyAny.Draw(t, "arg"), out: mostlyAny.Draw(t, "out"),
		status: rapid.SampledFrom(append([]string{"", "", "success"}, statuses...)).Draw(t, "status"),
	}
}

// assignable tries every way of giving each filter a call that is not yet taken.
func assignable(filters []plainFilter, calls []plainCall, taken []int, ordered bool) bool {
	if len(filters) == 0 {
		return true
	}
	for i, c := range calls {
		free := !slices.Contains(taken, i) && (!ordered || len(taken) == 0 || i > slices.Max(taken))
		if free && filters[0].matches(c) && assignable(filters[1:], calls, append(slices.Clone(taken), i), ordered) {
			return true
		}
	}
	return false
}

func every(calls []plainCall, holds func(plainCall) bool) bool {
	return !slices.ContainsFunc(calls, func(c plainCall) bool { return !holds(c) })
}

// drawMatcher returns a matcher's text and its meaning.
func drawMatcher(t *rapid.T) (string, func([]plainCall) bool) {
	f := drawFilter(t, "error")
	same := rapid.SampledFrom([]string{"", ", same: args", ", same: {n: args.n}", ", same: {n: result.n}"}).Draw(t, "same")
	tied := func(earlier, c plainCall) bool {
		if strings.Contains(same, "result") {
			return earlier.out == c.arg
		}
		return same == "" || earlier.arg == c.arg
	}
	switch kind := rapid.SampledFrom([]string{"called", "not-called", "not-after", "requires", "followed", "order"}).Draw(t, "kind"); kind {
	case "called":
		least := rapid.IntRange(0, 2).Draw(t, "min")
		most := rapid.IntRange(least, 4).Draw(t, "max")
		return fmt.Sprintf("{kind: tool-called, %s, min: %d, max: %d}", f, least, most), func(calls []plainCall) bool {
			n := len(slices.DeleteFunc(slices.Clone(calls), func(c plainCall) bool { return !f.matches(c) }))
			return least <= n && n <= most
		}
	case "not-called":
		return fmt.Sprintf("{kind: tool-not-called, %s}", f), func(calls []plainCall) bool { return !slices.ContainsFunc(calls, f.matches) }
	case "not-after":
		g := drawFilter(t, "error")
		return fmt.Sprintf("{kind: tool-not-called, %s, after: {%s}%s}", f, g, same), func(calls []plainCall) bool {
			return every(calls, func(c plainCall) bool {
				return !f.matches(c) || !slices.ContainsFunc(calls, func(e plainCall) bool { return g.matches(e) && e.start < c.start && tied(e, c) })
			})
		}
	case "requires":
		g := drawFilter(t)
		return fmt.Sprintf("{kind: tool-requires, %s, after: {%s}%s}", f, g, same), func(calls []plainCall) bool {
			return every(calls, func(c plainCall) bool {
				return !f.matches(c) || slices.ContainsFunc(calls, func(e plainCall) bool { return g.matches(e) && e.ok && e.end < c.start && tied(e, c) })
			})
		}
	case "followed":
		g := drawFilter(t)
		return fmt.Sprintf("{kind: tool-followed-by, %s, by: {%s}}", f, g), func(calls []plainCall) bool {
			return every(calls, func(c plainCall) bool {
				return !f.matches(c) || slices.ContainsFunc(calls, func(l plainCall) bool { return g.matches(l) && l.ok && c.end < l.start })
			})
		}
	}
	mode := rapid.SampledFrom([]string{"in-order", "exact", "any-order"}).Draw(t, "mode")
	filters, texts := []plainFilter{f}, "{"+f.String()+"}"
	for range rapid.IntRange(0, 3).Draw(t, "more") {
		filters = append(filters, drawFilter(t, "error"))
		texts += ", {" + filters[len(filters)-1].String() + "}"
	}
	return fmt.Sprintf("{kind: tool-order, mode: %s, calls: [%s]}", mode, texts), func(calls []plainCall) bool {
		return assignable(filters, calls, nil, mode != "any-order") && (mode != "exact" || len(calls) == len(filters))
	}
}

func drawCalls(t *rapid.T) []plainCall {
	calls := make([]plainCall, rapid.IntRange(0, 6).Draw(t, "calls"))
	for i := range calls {
		calls[i] = plainCall{
			tool: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tool"), ok: rapid.IntRange(0, 3).Draw(t, "ok") < 3,
			arg: rapid.IntRange(1, 2).Draw(t, "arg"), out: rapid.IntRange(1, 2).Draw(t, "out"),
			start: 2*i + 1, end: 2*(i+rapid.SampledFrom([]int{0, 0, 1, 3}).Draw(t, "overlap")) + 2,
		}
	}
	return calls
}

// A secret is one fact that is kept from the matchers.
type secret struct {
	call int
	fact string
}

func evidenceOf(calls []plainCall, secrets []secret) *Run {
	run := &Run{}
	number := func(n int) Value {
		v, _ := jsjson.From(map[string]int{"n": n})
		return Known(v)
	}
	for i, c := range calls {
		status := map[bool]Status{true: StatusSuccess, false: StatusError}[c.ok]
		run.Calls = append(run.Calls, Call{ID: fmt.Sprint(i), Name: c.tool, Input: number(c.arg), Output: number(c.out), Status: status, Start: c.start, End: c.end})
	}
	for _, s := range secrets {
		switch c := &run.Calls[s.call]; s.fact {
		case "arg":
			c.Input = Value{}
		case "out":
			c.Output = Unreadable("")
		case "status":
			c.Status = StatusUnknown
		case "end":
			c.End = 0
		}
	}
	return run
}

// worlds returns every run that the evidence could have come from.
func worlds(calls []plainCall, secrets []secret) [][]plainCall {
	if len(secrets) == 0 {
		return [][]plainCall{calls}
	}
	var all [][]plainCall
	for choice := range 3 {
		world := slices.Clone(calls)
		switch c := &world[secrets[0].call]; secrets[0].fact {
		case "arg":
			c.arg = choice + 1
		case "out":
			c.out = choice + 1
		case "status":
			c.ok = choice == 0
		case "end":
			c.end = c.start + 1 + 6*choice
		}
		all = append(all, worlds(world, secrets[1:])...)
	}
	return all
}

// With every fact known the verdict is the reference's. With some withheld, a
// verdict must be the reference's whatever they were, and there may be none.
func TestMatchersAgreeWithBruteForce(t *testing.T) {
	seen := map[Verdict]int{}
	seeded.Check(t, 2000, func(rt *rapid.T) {
		matcher, reference := drawMatcher(rt)
		calls := drawCalls(rt)
		var secrets []secret
		for range rapid.IntRange(0, min(len(calls), 3)).Draw(rt, "secrets") {
			fact := rapid.SampledFrom([]string{"arg", "out", "status", "end"}).Draw(rt, "fact")
			secrets = append(secrets, secret{rapid.IntRange(0, len(calls)-1).Draw(rt, "of"), fact})
		}
		want := map[bool]Verdict{true: Pass, false: Fail}
		if got, reason := verdictOn(t, matcher, evidenceOf(calls, nil)); got != want[reference(calls)] {
			rt.Fatalf("%s on %+v is %s: %s", matcher, calls, got, reason)
		}
		got, reason := verdictOn(t, matcher, evidenceOf(calls, secrets))
		seen[got]++
		for _, world := range worlds(calls, secrets) {
			if got != NotEvaluated && got != want[reference(world)] {
				rt.Fatalf("%s without %v is %s (%s), but not on %+v", matcher, secrets, got, reason, world)
			}
		}
	})
	if len(seen) != 3 {
		t.Errorf("the cases gave only these verdicts: %v", seen)
	}
}
