package story

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The modes of tool-order.
const (
	inOrder  = "in-order"
	exactly  = "exact"
	anyOrder = "any-order"
)

// order is the tool-order matcher.
type order struct {
	groups  []group
	filters []*filter // the filters of all the groups, in order
	mode    string
}

// A group is one entry of "calls": a filter, or several whose calls may come in any order.
type group struct {
	filters  []*filter
	together bool // the model must ask for the calls in one answer
}

func readOrder(in reader) rule {
	r := &order{mode: cmp.Or(in.text("mode"), inOrder)}
	r.groups = each(in, "calls", func(entry reader, v any) group {
		g := group{filters: slices.Concat(each(entry, "anyOrder", readNestedFilter), each(entry, "together", readNestedFilter))}
		if g.together = entry.has("together"); g.filters == nil {
			g.filters = []*filter{readNestedFilter(entry, v)}
		}
		if g.together && r.mode == anyOrder {
			entry.fail("together", "cannot be used with mode any-order; give it a tool-order of its own")
		}
		r.filters = append(r.filters, g.filters...)
		return g
	})
	if r.mode == anyOrder {
		return r.unordered()
	}
	return r
}

// unordered returns a rule that asks for the same calls in any order.
func (r *order) unordered() *order {
	return &order{groups: []group{{filters: r.filters}}, filters: r.filters, mode: anyOrder}
}

func (r *order) names() []string {
	var names []string
	for _, fl := range r.filters {
		names = append(names, fl.tools...)
	}
	return names
}

func (g group) join(separator string) string {
	texts := make([]string, len(g.filters))
	for i, fl := range g.filters {
		texts[i] = fl.text
	}
	return strings.Join(texts, separator)
}

func (g group) String() string {
	switch {
	case len(g.filters) == 1:
		return g.filters[0].text
	case g.together:
		return g.join(" and ") + " in one answer"
	}
	return g.join(" and ") + " in any order"
}

func (r *order) String() string {
	if r.mode == anyOrder {
		return "calls, in any order, " + r.groups[0].join(", ")
	}
	texts := make([]string, len(r.groups))
	for i, g := range r.groups {
		texts[i] = g.String()
	}
	if r.mode == exactly {
		return "calls " + strings.Join(texts, ", then ") + " and nothing else"
	}
	return "calls " + strings.Join(texts, ", then ")
}

// judge tries twice to give each filter its own call. The first try uses only calls that certainly match; success
// is a pass. The second also uses calls that may match; if even that fails, the rule fails. Otherwise the finding
// is undecided.
func (r *order) judge(t *timeline) finding {
	if t.HasGap(GapUnordered) && len(r.groups) > 1 {
		f := r.unordered().judge(t)
		if f.truth == yes {
			f.truth, f.reason = unordered.truth, unordered.why
		}
		return f
	}
	if assigned, stuck, _ := r.assign(t, yes); r.complete(t, assigned, stuck) {
		f := finding{truth: yes, reason: "each expected call was made", matched: assigned}
		if r.mode == exactly {
			return t.unlessUnseen(f, append(r.names(), anyTool))
		}
		return f
	}
	assigned, stuck, from := r.assign(t, maybe)
	if !r.complete(t, assigned, stuck) {
		f := finding{truth: no, lacking: len(t.events) < len(assigned) || r.mode != exactly}
		f.reason, f.blamed = r.explain(t, assigned, stuck, from)
		f.final = r.mode == exactly && f.blamed != nil
		f.matched = slices.DeleteFunc(assigned, func(e *event) bool { return e == nil })
		return f
	}
	hits := make([]hit, len(assigned))
	for i, e := range assigned {
		hits[i] = hit{e, t.test(r.filters[i], e.Call)}
	}
	if i := slices.IndexFunc(hits, func(h hit) bool { return h.truth == maybe }); i >= 0 {
		return undecided(r.filters[i], hits)
	}
	const why = "the evidence does not show which calls were asked for in one answer; the model tap and transcripts do"
	return finding{truth: maybe, reason: why, matched: assigned}
}

func (r *order) complete(t *timeline, assigned []*event, stuck *group) bool {
	return stuck == nil && (r.mode != exactly || len(t.events) == len(assigned))
}

// assign gives each filter a call whose match is at least as certain as least, one group after another. If a group
// cannot be completed, it is returned as stuck, and from is the position where the search for its calls began. A
// filter with no call is nil in assigned.
func (r *order) assign(t *timeline, least truth) (assigned []*event, stuck *group, from int) {
	assigned = make([]*event, len(r.filters))
	rest := assigned
	for i, g := range r.groups {
		events := t.events[from:]
		if r.mode == exactly {
			events = events[:min(len(events), len(g.filters))]
		}
		calls, used := g.assign(t, events, least)
		if rest = rest[copy(rest, calls):]; used == 0 {
			return assigned, &r.groups[i], from
		}
		from += used
	}
	return assigned, nil, from
}

// noAnswer is the key for calls whose model answer (their Step) is unknown or does not matter.
const noAnswer = -1

// assign finds a call for each of the group's filters in the shortest prefix of events. used is the length of that
// prefix. The shortest prefix leaves the most calls for later groups. If no prefix is enough, assign returns its
// best partial result, and used is 0.
func (g group) assign(t *timeline, events []*event, least truth) (calls []*event, used int) {
	byAnswer := map[int]*assignment{noAnswer: newAssignment(len(g.filters))}
	best := byAnswer[noAnswer]
	var unknown []*event // calls that may belong to any answer
	offer := func(a *assignment, e *event) bool {
		whole := a.offer(e, func(i int) bool { return t.test(g.filters[i], e.Call).truth >= least })
		if whole || a.size() > best.size() {
			best = a
		}
		return whole
	}
	for n, e := range events {
		answers := []int{noAnswer}
		switch {
		case t.stopped():
			return best.calls, 0
		case !g.together:
		case e.Step != nil:
			if answers[0] = *e.Step; byAnswer[*e.Step] == nil {
				byAnswer[*e.Step] = newAssignment(len(g.filters))
				for _, earlier := range unknown {
					offer(byAnswer[*e.Step], earlier)
				}
			}
		case least == yes:
			continue
		default:
			unknown, answers = append(unknown, e), slices.Sorted(maps.Keys(byAnswer))
		}
		for _, answer := range answers {
			if offer(byAnswer[answer], e) {
				return best.calls, n + 1
			}
		}
	}
	return best.calls, 0
}

// explain says why the best assignment falls short.
func (r *order) explain(t *timeline, assigned []*event, stuck *group, from int) (string, []*event) {
	if stuck == nil {
		extra := t.events[len(assigned):]
		return forbidden(extra, "comes after the last expected call").reason, extra
	}
	i := slices.Index(assigned, nil)
	fl := r.filters[i]
	missing := fmt.Sprintf("expected call %d of %d, %s,", i+1, len(assigned), fl)
	if r.mode == exactly {
		for _, e := range t.events[from:min(len(t.events), from+len(stuck.filters))] {
			if !slices.Contains(assigned, e) {
				return fmt.Sprintf("%s but found %s: %s", missing, e, cmp.Or(t.test(fl, e.Call).why, "it was in another answer")), []*event{e}
			}
		}
		return fmt.Sprintf("%s but the run ended after %s", missing, plural(len(t.events), "call")), nil
	}
	hits := t.hits(fl)
	if len(hits) == 0 {
		why, blamed := t.absence(fl)
		return missing + " was not made; " + why, blamed
	}
	switch last := hits[len(hits)-1].event; {
	case slices.Contains(assigned, last):
		return fmt.Sprintf("%s has no call of its own; %s is needed for another", missing, last), []*event{last}
	case last.position < from:
		previous := t.events[from-1]
		return fmt.Sprintf("%s was not made after %s; %s came before it", missing, previous, last), []*event{last, previous}
	default:
		return fmt.Sprintf("expected %s, but %s was asked for in an answer without the rest", stuck, last), []*event{last}
	}
}
