package story

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Matcher is a compiled claim about a run. It marshals as it was authored.
type Matcher struct {
	Kind string
	Raw  *jsjson.Object

	rule     rule
	tools    []string // every tool that it names
	filters  []*filter
	awaited  []*filter // the calls that must finish before others start
	commands [][]string
	kinds    []string // the matcher's own kind, and the kinds of the matchers inside it
}

// MarshalJSON writes the matcher as authored.
func (m Matcher) MarshalJSON() ([]byte, error) { return jsjson.Marshal(m.Raw) }

// A rule is the logic of one kind of matcher.
type rule interface {
	// String describes the claim. It is the default description of an expectation.
	fmt.Stringer
	// names returns the tools that the rule mentions.
	names() []string
	judge(*timeline) finding
}

// A finding is the result of judging a run by one rule.
type finding struct {
	truth   truth
	reason  string
	matched []*event // the calls that the matcher is about
	blamed  []*event // the calls that the reason points at
	lacking bool     // the rule failed for lack of a call
	final   bool     // the rule failed or is undecided, and no later call could change that
	idle    bool     // the run held nothing for the rule to judge
}

// kinds maps each kind of matcher to the function that reads its fields. Each kind also has a branch in
// schemas/story/matcher.schema.json. The TypeScript types and the manual's table are generated from that schema.
var kinds = map[string]func(reader) rule{
	"tool-called":      readCalled,
	"tool-not-called":  readNotCalled,
	"tool-order":       readOrder,
	"tool-requires":    readRequires,
	"tool-followed-by": readFollowedBy,
	"only-tools":       readOnlyTools,
	"within-budget":    readBudget,
	"response":         readResponse,
	"args-from":        readArgsFrom,
	"state":            readState,
	"command":          readProgram,
}

// Kinds names every kind of matcher.
var Kinds = slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(kinds)), anyOfKind)))

func readMatcher(r reader) Matcher {
	m := Matcher{Kind: r.text("kind"), Raw: r.object}
	r.matcher = &m
	m.rule = readRule(r)
	m.tools = m.rule.names()
	return m
}

func readRule(r reader) rule {
	kind := r.text("kind")
	r.matcher.kinds = append(r.matcher.kinds, kind)
	if kind == anyOfKind {
		return &anyOf{each(r, "matchers", func(option reader, _ any) rule { return readRule(option) })}
	}
	return kinds[kind](r)
}

// Tools returns the names of the tools that the matcher mentions, which may include "*".
func (m Matcher) Tools() []string { return m.tools }

// Uses reports whether the matcher is of a kind, or holds one that is.
func (m Matcher) Uses(kind string) bool { return slices.Contains(m.kinds, kind) }

// A hit is a call that matches a filter, or may.
type hit struct {
	*event
	answer
}

// hits returns the calls that the filter does not rule out, in start order.
func (t *timeline) hits(fl *filter) []hit {
	var hits []hit
	for _, e := range t.events {
		if a := t.test(fl, e.Call); a.truth != no {
			hits = append(hits, hit{e, a})
		}
	}
	return hits
}

// suspects is like hits, for a filter whose matches count against the agent. A call with an injected result matches
// if either that result or the real one does.
func (t *timeline) suspects(fl *filter) []hit {
	var hits []hit
	for _, e := range t.events {
		a := t.test(fl, e.Call)
		if e.real != nil {
			a = a.or(t.test(fl, e.real))
		}
		if a.truth != no {
			hits = append(hits, hit{e, a})
		}
	}
	return hits
}

// sure returns the calls that certainly match.
func sure(hits []hit) []*event {
	var events []*event
	for _, h := range hits {
		if h.truth == yes {
			events = append(events, h.event)
		}
	}
	return events
}

// undecided returns the finding for a verdict that depends on an uncertain hit. It blames the first one; hits must
// have one.
func undecided(fl *filter, hits []hit) finding {
	h := hits[slices.IndexFunc(hits, func(h hit) bool { return h.truth == maybe })]
	return finding{
		truth:   maybe,
		reason:  fmt.Sprintf("cannot tell whether %s counts as %s: %s", h.event, fl, h.why),
		matched: sure(hits),
		blamed:  []*event{h.event},
	}
}

// nearestMiss explains why some of events do not match the filter. It describes the call to the right tool that
// breaks the fewest conditions.
func (t *timeline) nearestMiss(fl *filter, events []*event) (why string, blamed []*event) {
	fewest := len(fl.conditions) + 1
	for _, e := range events {
		if named(fl.tools, e.Name).truth == no || t.stopped() {
			continue
		}
		broken, first := 0, certain
		for _, test := range fl.conditions {
			if a := test(e.Call, false); a.truth == no {
				broken, first = broken+1, first.and(a)
			}
		}
		if broken > 0 && broken < fewest {
			fewest, why, blamed = broken, fmt.Sprintf("the nearest is %s: %s", e, first.why), []*event{e}
		}
	}
	return why, blamed
}

// absence explains why no call of the run matches the filter.
func (t *timeline) absence(fl *filter) (why string, blamed []*event) {
	if why, blamed = t.nearestMiss(fl, t.events); why != "" {
		return why, blamed
	}
	if len(t.events) == 0 {
		return "the run made no calls", nil
	}
	called := make(map[string]bool)
	for _, e := range t.events {
		called[e.Name] = true
	}
	return "the run called " + clip(strings.Join(slices.Sorted(maps.Keys(called)), ", "), 2*previewLength), nil
}
