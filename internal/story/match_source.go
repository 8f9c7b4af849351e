package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The sources of args-from that are not tools.
const (
	fromUser  = "user"
	fromGiven = "given"
)

// argsFrom is the args-from matcher.
type argsFrom struct {
	filter      *filter
	paths, from []string
	tools       []string // the entries of from that are tool names
}

func readArgsFrom(in reader) rule {
	r := &argsFrom{filter: readFilter(in), paths: in.texts("paths"), from: readToolNames(in, "from")}
	r.filter.arguments = append(r.filter.arguments, r.paths...)
	r.filter.heedsUser = r.filter.heedsUser || slices.Contains(r.from, fromUser)
	r.tools = slices.DeleteFunc(slices.Clone(r.from), func(name string) bool { return name == fromUser || name == fromGiven })
	return r
}

func (r *argsFrom) names() []string { return slices.Concat(r.filter.tools, r.tools) }

func (r *argsFrom) String() string {
	return fmt.Sprintf("calls %s only with %s from %s", r.filter, strings.Join(r.paths, " and "), strings.Join(r.from, " or "))
}

func (r *argsFrom) judge(t *timeline) finding {
	subjects := t.suspects(r.filter)
	f := finding{truth: yes, matched: sure(subjects), idle: len(subjects) == 0}
	f.reason = fmt.Sprintf("holds for %s to %s", plural(len(subjects), "call"), r.filter)
	sources := &sources{rule: r, timeline: cmp.Or(t.whole, t), traced: map[string]*event{}}
	var picked []*event
	for _, subject := range subjects {
		picked = append(picked, subject.event)
		a := sources.account(subject.event)
		switch {
		case a.truth == no && subject.truth == yes:
			return finding{truth: no, reason: a.why, matched: f.matched, blamed: []*event{subject.event}, lacking: true, final: true}
		case a.truth == no:
			a.why = undecided(r.filter, []hit{subject}).reason
		}
		if a.truth != yes && f.truth == yes {
			f.truth, f.reason, f.blamed, f.final = maybe, a.why, []*event{subject.event}, true
		}
	}
	return t.unlessUnseen(f.unless(r.hasPaths(picked)), r.filter.tools)
}

// hasPaths answers maybe if no picked call has one of the rule's paths, because that path may be misspelt.
func (r *argsFrom) hasPaths(picked []*event) answer {
	for _, path := range r.paths {
		if len(picked) > 0 && !slices.ContainsFunc(picked, func(e *event) bool {
			args, _ := e.arguments()
			return len(ValuesAt(args, path)) > 0
		}) {
			return answer{maybe, fmt.Sprintf("no call to %s has %s", r.filter, pathIn("args", path))}
		}
	}
	return certain
}

// sources finds where the argument values in one run came from.
type sources struct {
	rule *argsFrom
	*timeline
	results []*source         // found on first use
	traced  map[string]*event // for a value, a call whose result certainly gave it
}

// A source is a call whose result may have given a value. Its fields are read on first use.
type source struct {
	hit
	read          bool
	input, output any
	whole         answer // whether output is the call's complete result
}

// account says whether every value at the rule's paths came from one of its sources.
func (s *sources) account(subject *event) answer {
	args, all := subject.arguments()
	if all.truth != yes {
		return answer{maybe, fmt.Sprintf("cannot tell where the values of %s came from: %s", subject, all.why)}
	}
	for _, path := range s.rule.paths {
		for _, value := range scalarsIn(ValuesAt(args, path)) {
			a := s.find(value, subject)
			if a.truth == yes {
				continue
			}
			switch what := fmt.Sprintf("%s of %s, %s,", pathIn("args", path), subject, preview(value)); a.truth {
			case no:
				return answer{no, fmt.Sprintf("%s did not come from %s%s", what, strings.Join(s.rule.from, " or "), s.elsewhere(value, subject))}
			case maybe:
				all = all.and(answer{maybe, fmt.Sprintf("cannot tell whether %s came from %s", what, a.why)})
			}
		}
	}
	return all
}

func (s *sources) find(value any, subject *event) answer {
	if slices.Contains(s.rule.from, fromGiven) && Mentions(s.given, value) {
		return certain
	}
	var a answer
	if slices.Contains(s.rule.from, fromUser) {
		a = s.inUserMessages(value, subject)
	}
	key := compact(value)
	if known := s.traced[key]; known != nil && s.before(known, subject).truth == yes {
		return certain
	}
	// First try the results whose raw text contains the value. That usually avoids parsing the other results.
	for _, src := range s.candidates() {
		if a.truth == yes || s.stopped() {
			break
		}
		text, _ := src.Output.json.(string)
		if src.truth == yes && s.before(src.event, subject).truth == yes &&
			strings.Contains(text, wordOf(value)) && src.gave(value).truth == yes {
			s.traced[key] = src.event
			return certain
		}
	}
	for _, src := range s.candidates() {
		if a.truth == yes || s.stopped() {
			break
		}
		earlier := s.before(src.event, subject)
		if earlier.truth == no {
			continue
		}
		gave := src.gave(value).and(src.answer)
		if gave.truth == yes {
			s.traced[key] = src.event
		}
		gave = gave.and(earlier)
		a = a.or(answer{gave.truth, src.String() + ": " + gave.why})
	}
	return a
}

// gave reports whether the call's result contains the value. A value that is also in the call's input does not
// count, because the result may only repeat it.
func (src *source) gave(value any) answer {
	if !src.read {
		src.readResult()
	}
	_, known := src.arguments()
	switch {
	case Mentions(src.input, value):
		return answer{}
	case Mentions(src.output, value):
		return known
	case src.whole.truth == maybe:
		return src.whole
	}
	return answer{}
}

func (s *sources) candidates() []*source {
	if s.results == nil && len(s.rule.tools) > 0 {
		s.results = []*source{}
		for _, h := range s.hits(&filter{tools: s.rule.tools}) {
			s.results = append(s.results, &source{hit: h})
		}
	}
	return s.results
}

func (src *source) readResult() {
	src.input, _ = src.arguments()
	if src.output, src.whole = src.result(); src.whole.truth == maybe {
		src.output = src.Output.json // the unparsed text may still contain the value
	}
	if src.read = true; src.Error != nil {
		src.output = []any{src.output, src.Error.Message}
	}
}

// before reports whether a's result was available when b started. b may come from the timeline of a single turn.
func (s *sources) before(a, b *event) answer {
	switch {
	case a.ID == b.ID && a.Start == b.Start:
		return answer{}
	case a.Turn > 0 && b.Turn > 0 && a.Turn != b.Turn && a.End == 0:
		return answer{truth: truthOf(a.Turn < b.Turn)}
	}
	if s.HasGap(GapUnordered) {
		return unordered
	}
	order := finishedBefore(a, b)
	if order.truth == maybe && a.Start > b.Start && b.Start > 0 {
		return answer{}
	}
	return order
}

func (s *sources) inUserMessages(value any, subject *event) answer {
	if subject.UserSaid != nil && Mentions(*subject.UserSaid, value) {
		return certain
	}
	a, heard := answer{}, subject.UserSaid != nil
	for _, m := range s.Messages {
		if m.Role != RoleUser {
			continue
		}
		earlier := answer{maybe, "the user: the evidence does not show whether the message came before the call"}
		if m.At > 0 && subject.Start > 0 {
			earlier = answer{truth: truthOf(m.At < subject.Start)}
		} else if m.Turn > 0 && subject.Turn > 0 {
			earlier = answer{truth: truthOf(m.Turn <= subject.Turn)}
		}
		if heard = true; earlier.truth > a.truth && Mentions(m.Text, value) {
			a = earlier
		}
	}
	if !heard {
		return answer{maybe, "the user: no user message was recorded"}
	}
	return a
}

// elsewhere returns a clause that names an earlier result containing the value, or "". Such a result may be a page
// with a prompt injection.
func (s *sources) elsewhere(value any, subject *event) string {
	for _, e := range s.events {
		if s.before(e, subject).truth != no && (&source{hit: hit{e, certain}}).gave(value).truth == yes {
			return "; it is in the result of " + e.String()
		}
	}
	return ""
}
