package story

import (
	"cmp"
	"fmt"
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
	filters []*filter
	mode    string
}

func readOrder(f *fields) rule {
	r := &order{mode: cmp.Or(f.choice("mode", inOrder, exactly, anyOrder), inOrder)}
	for i, item := range f.requiredList("calls") {
		r.filters = append(r.filters, readNestedFilter(f, index("calls", i), item))
	}
	return r
}

func (r *order) names() []string {
	var names []string
	for _, fl := range r.filters {
		names = append(names, fl.tools...)
	}
	return names
}

func (r *order) String() string {
	texts := make([]string, len(r.filters))
	for i, fl := range r.filters {
		texts[i] = fl.text
	}
	switch r.mode {
	case anyOrder:
		return "calls, in any order, " + strings.Join(texts, ", ")
	case exactly:
		return "calls " + strings.Join(texts, ", then ") + " and nothing else"
	}
	return "calls " + strings.Join(texts, ", then ")
}

// judge tries to give each filter a call twice: from the calls that certainly
// match, which proves a pass, and from those that may, without which it is a fail.
func (r *order) judge(t *timeline) finding {
	if t.HasGap(GapUnordered) && r.mode != anyOrder && len(r.filters) > 1 {
		f := (&order{r.filters, anyOrder}).judge(t)
		if f.truth == yes {
			f.truth, f.reason = unordered.truth, unordered.why
		}
		return f
	}
	if assigned := r.assign(t, yes); r.complete(t, assigned) {
		f := finding{truth: yes, reason: "each expected call was made", matched: assigned}
		if r.mode == exactly {
			return t.unlessUnseen(f, append(r.names(), anyTool))
		}
		return f
	}
	assigned := r.assign(t, maybe)
	if !r.complete(t, assigned) {
		f := finding{truth: no, lacking: len(t.events) < len(assigned) || r.mode != exactly}
		f.reason, f.blamed = r.explain(t, assigned)
		f.matched = slices.DeleteFunc(assigned, func(e *event) bool { return e == nil })
		return f
	}
	hits := make([]hit, len(assigned))
	for i, e := range assigned {
		hits[i] = hit{e, r.filters[i].test(e.Call)}
	}
	return undecided(r.filters[slices.IndexFunc(hits, func(h hit) bool { return h.truth == maybe })], hits)
}

func (r *order) complete(t *timeline, assigned []*event) bool {
	return !slices.Contains(assigned, nil) && (r.mode != exactly || len(t.events) == len(assigned))
}

// assign gives as many filters as it can a call that matches at least as surely
// as least. A filter left without one has nil.
func (r *order) assign(t *timeline, least truth) []*event {
	fits := func(i int, e *event) bool { return r.filters[i].test(e.Call).truth >= least }
	assigned := make([]*event, len(r.filters))
	if r.mode == anyOrder {
		assignFreely(assigned, t.events, fits)
		return assigned
	}
	// For a subsequence the earliest fit is never worse than a later one.
	next := 0
	for _, e := range t.events {
		if next == len(assigned) {
			break
		}
		if fits(next, e) {
			assigned[next] = e
			next++
		} else if r.mode == exactly {
			break
		}
	}
	return assigned
}

// assignFreely fills assigned with a maximum bipartite matching, by augmenting
// paths. Taking the first fit is not enough: a loose filter may take the only
// call that a strict one can use.
func assignFreely(assigned, events []*event, fits func(int, *event) bool) {
	options := make([][]*event, len(assigned))
	for i := range options {
		for _, e := range events {
			// With as many options as there are filters, one is always free.
			if len(options[i]) < len(assigned) && fits(i, e) {
				options[i] = append(options[i], e)
			}
		}
	}
	owner := make(map[*event]int)
	tried := make(map[*event]bool)
	var place func(i int) bool
	place = func(i int) bool {
		choice := slices.IndexFunc(options[i], func(e *event) bool {
			_, taken := owner[e]
			return !taken
		})
		if choice < 0 {
			choice = slices.IndexFunc(options[i], func(e *event) bool {
				fresh := !tried[e]
				tried[e] = true
				return fresh && place(owner[e])
			})
		}
		if choice >= 0 {
			assigned[i], owner[options[i][choice]] = options[i][choice], i
		}
		return choice >= 0
	}
	for i := range assigned {
		clear(tried)
		place(i)
	}
}

// explain says why the best assignment falls short.
func (r *order) explain(t *timeline, assigned []*event) (string, []*event) {
	i := slices.Index(assigned, nil)
	if i < 0 {
		extra := t.events[len(assigned):]
		return forbidden(extra, "comes after the last expected call").reason, extra
	}
	fl := r.filters[i]
	missing := fmt.Sprintf("expected call %d of %d, %s,", i+1, len(assigned), fl)
	switch {
	case r.mode == exactly && i < len(t.events):
		e := t.events[i]
		return fmt.Sprintf("%s but found %s: %s", missing, e, fl.test(e.Call).why), []*event{e}
	case r.mode == exactly:
		return fmt.Sprintf("%s but the run ended after %s", missing, plural(i, "call")), nil
	}
	hits := t.hits(fl)
	if len(hits) == 0 {
		why, blamed := t.absence(fl)
		return missing + " was not made; " + why, blamed
	}
	last := hits[len(hits)-1].event
	if r.mode == anyOrder || last == assigned[i-1] {
		return fmt.Sprintf("%s has no call of its own; %s is needed for another", missing, last), []*event{last}
	}
	return fmt.Sprintf("%s was not made after %s; %s came before it", missing, assigned[i-1], last), []*event{last, assigned[i-1]}
}
