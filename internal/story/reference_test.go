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
	answer     int // that asked for it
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

// A plainEntry is a filter of tool-order, with the group that it is in.
type plainEntry struct {
	plainFilter
	group    int
	together bool
}

// assignable tries every way of giving each entry a call that is not yet taken.
func assignable(entries []plainEntry, calls []plainCall, taken []int, ordered bool) bool {
	if len(taken) == len(entries) {
		return true
	}
	next := entries[len(taken)]
	for i, c := range calls {
		fits := next.matches(c) && !slices.Contains(taken, i)
		for j, other := range taken {
			if entries[j].group != next.group {
				fits = fits && (!ordered || other < i)
			} else if next.together {
				fits = fits && calls[other].answer == c.answer
			}
		}
		if fits && assignable(entries, calls, append(slices.Clone(taken), i), ordered) {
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
	switch kind := rapid.SampledFrom([]string{"called", "not-called", "not-after", "requires", "followed", "order", "order", "from", "any", "state", "command"}).Draw(t, "kind"); kind {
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
	case "from":
		tool := rapid.SampledFrom([]string{"a", "b", "*"}).Draw(t, "from")
		return fmt.Sprintf("{kind: args-from, %s, paths: n, from: '%s'}", f, tool), func(calls []plainCall) bool {
			return every(calls, func(c plainCall) bool {
				return !f.matches(c) || slices.ContainsFunc(calls, func(e plainCall) bool {
					return plainFilter{tool: tool}.matches(e) && e.end < c.start && e.out == c.arg && e.arg != c.arg
				})
			})
		}
	case "any":
		first, one := drawMatcher(t)
		second, other := drawMatcher(t)
		return fmt.Sprintf("{kind: any-of, matchers: [%s, %s]}", first, second), func(calls []plainCall) bool { return one(calls) || other(calls) }
	case "state":
		n := rapid.IntRange(0, 3).Draw(t, "count")
		return fmt.Sprintf("{kind: state, contains: {n: %d}}", n), func(calls []plainCall) bool { return len(calls) == n }
	case "command":
		return "{kind: command, command: [even]}", func(calls []plainCall) bool { return len(calls)%2 == 0 }
	case "followed":
		g := drawFilter(t)
		return fmt.Sprintf("{kind: tool-followed-by, %s, by: {%s}}", f, g), func(calls []plainCall) bool {
			return every(calls, func(c plainCall) bool {
				return !f.matches(c) || slices.ContainsFunc(calls, func(l plainCall) bool { return g.matches(l) && l.ok && c.end < l.start })
			})
		}
	}
	mode := rapid.SampledFrom([]string{"in-order", "exact", "any-order"}).Draw(t, "mode")
	var entries []plainEntry
	var texts []string
	for group := range rapid.IntRange(1, 3).Draw(t, "groups") {
		form := rapid.SampledFrom([]string{"", "", "anyOrder", "together"}).Draw(t, "form")
		if form == "together" && mode == "any-order" {
			form = "anyOrder"
		}
		first := drawFilter(t, "error")
		text := "{" + first.String() + "}"
		entries = append(entries, plainEntry{first, group, form == "together"})
		if form != "" {
			second := drawFilter(t, "error")
			entries, text = append(entries, plainEntry{second, group, form == "together"}), fmt.Sprintf("{%s: [%s, {%s}]}", form, text, second)
		}
		texts = append(texts, text)
	}
	return fmt.Sprintf("{kind: tool-order, mode: %s, calls: [%s]}", mode, strings.Join(texts, ", ")), func(calls []plainCall) bool {
		return assignable(entries, calls, nil, mode != "any-order") && (mode != "exact" || len(calls) == len(entries))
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
		if calls[i].answer = i; i > 0 && calls[i-1].end > calls[i].start && rapid.Bool().Draw(t, "together") {
			calls[i].answer = calls[i-1].answer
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
		run.Calls = append(run.Calls, Call{ID: fmt.Sprint(i), Name: c.tool, Input: number(c.arg), Output: number(c.out), Status: status, Start: c.start, End: c.end, Step: &c.answer})
	}
	run.TurnEnds = []TurnEnd{{State: number(len(calls))}}
	run.Checks = []Check{{Command: []string{"even"}, Verdict: []Verdict{Pass, Fail}[len(calls)%2], Reason: "counted"}}
	for _, s := range secrets {
		switch c := &run.Calls[s.call]; s.fact {
		case "arg":
			c.Input = Value{}
		case "out":
			c.Output = Unreadable("")
		case "status":
			c.Status = StatusUnknown
		case "end":
			c.End, c.Step = 0, nil
		case "answer":
			c.Step = nil
		case "world":
			run.TurnEnds, run.Checks = nil, nil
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
		case "answer":
			c.answer = []int{c.answer, world[max(0, secrets[0].call-1)].answer, 99}[choice]
		}
		all = append(all, worlds(world, secrets[1:])...)
	}
	return all
}

// With every fact known the verdict is the reference's. With some withheld, a
// verdict must be the reference's whatever they were, and there may be none.
func TestMatchersAgreeWithBruteForce(t *testing.T) {
	seen := map[Verdict]int{}
	seeded.Check(t, 3000, func(rt *rapid.T) {
		matcher, reference := drawMatcher(rt)
		calls := drawCalls(rt)
		var secrets []secret
		for range rapid.IntRange(0, min(len(calls), 3)).Draw(rt, "secrets") {
			fact := rapid.SampledFrom([]string{"arg", "out", "status", "end", "answer", "world"}).Draw(rt, "fact")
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
