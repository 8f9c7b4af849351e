package story

import (
	"fmt"
	"slices"
)

// A link is the common part of the matchers that relate two calls. A subject is a call that matches the subject
// filter. Its partner is a call that matches other and the tie. Each subject is judged by whether it has a partner.
type link struct {
	subject, other *filter
	tie            tie
}

func (l *link) picks() *filter  { return l.subject }
func (l *link) names() []string { return slices.Concat(l.subject.tools, l.other.tools) }

// A pairing is a subject's best partner. The partner is nil if the answer is no.
type pairing struct {
	partner *event
	answer
}

// A search finds partners for a run's subjects. It indexes the candidates by key: the values that the tie compares.
// It tries the most likely candidates first, so that a long run costs about one comparison per call.
type search struct {
	tie       tie
	forward   bool // partners come after their subject, not before
	unordered bool // the order of the calls is not known
	related   relation

	all, unkeyed []hit
	keyed        map[bucket][]hit
	last         map[string][]hit // for each key, the partner that was found last
}

// A relation is what else must hold between a subject and its partner.
type relation func(subject, partner *event) answer

// A bucket holds the candidates that have one key and are equally certain.
type bucket struct {
	key   string
	truth truth
}

// newSearch indexes the calls that match the link's other filter. With needSuccess, it leaves out calls that are
// known to have failed.
func (l *link) newSearch(t *timeline, needSuccess, forward bool, related relation) *search {
	s := &search{
		tie: l.tie, forward: forward, unordered: t.HasGap(GapUnordered), related: related,
		keyed: map[bucket][]hit{}, last: map[string][]hit{},
	}
	find := t.suspects
	if needSuccess {
		find = t.hits
	}
	hits := find(l.other)
	if forward {
		slices.Reverse(hits)
	}
	for _, h := range hits {
		if needSuccess {
			h.answer = h.and(h.hasStatus(StatusSuccess))
		}
		key, known := l.tie.partnerKey(h.Call)
		if h.answer = h.and(known); h.truth == no {
			continue
		}
		s.all = append(s.all, h)
		if b := (bucket{key, h.truth}); known.truth == yes {
			s.keyed[b] = append(s.keyed[b], h)
		} else {
			s.unkeyed = append(s.unkeyed, h)
		}
	}
	return s
}

// partner returns the subject's best partner. It stops at the first one whose truth is at least enough.
func (s *search) partner(subject *event, enough truth) pairing {
	key, ceiling := s.tie.subjectKey(subject.Call)
	lists := [][]hit{s.all}
	if ceiling.truth == yes {
		lists = [][]hit{s.last[key], s.keyed[bucket{key, yes}], s.keyed[bucket{key, maybe}], s.unkeyed}
	}
	if s.unordered {
		ceiling = ceiling.and(unordered)
	}
	var best pairing
	for _, list := range lists {
		for i, h := range list {
			// ceiling is the best answer that this subject can get. Within that limit, all the candidates of one
			// list are equally certain, so if this one cannot improve on best, none can.
			hopeless := best.truth >= min(enough, h.truth, ceiling.truth)
			if hopeless || !s.unordered && (h.position > subject.position) != s.forward {
				break
			}
			if a := s.related(subject, h.event).and(h.answer).and(ceiling); h.event != subject && a.truth > best.truth {
				best = pairing{h.event, a}
				if a.truth == yes {
					s.last[key] = list[i : i+1]
				}
			}
		}
	}
	return best
}

// everyHasPartner judges "every subject has a partner". lacking explains a subject that has none.
func (l *link) everyHasPartner(t *timeline, forward bool, related relation, lacking func(*search, *event) (string, []*event)) finding {
	subjects := t.suspects(l.subject)
	if len(subjects) == 0 {
		return t.unlessUnseen(finding{truth: yes, idle: true, reason: "holds because there was no call to " + l.subject.text}, l.subject.tools)
	}
	s := l.newSearch(t, true, forward, related)
	f := finding{truth: yes, matched: sure(subjects), reason: fmt.Sprintf("holds for %s to %s", plural(len(subjects), "call"), l.subject)}
	for _, subject := range subjects {
		if t.stopped() {
			break
		}
		// Once the finding is undecided, only a certain failure can change it.
		p := s.partner(subject.event, f.truth)
		if max(subject.truth.not(), p.truth) >= f.truth {
			continue
		}
		f.truth, f.blamed, f.final = maybe, []*event{subject.event}, !s.forward
		switch {
		case p.truth == maybe:
			f.reason = fmt.Sprintf("cannot tell whether %s counts for %s: %s", p.partner, subject.event, p.why)
			f.blamed = append(f.blamed, p.partner)
		case subject.truth == maybe:
			f.reason = undecided(l.subject, []hit{subject}).reason
		default:
			reason, nearest := lacking(s, subject.event)
			return finding{truth: no, reason: reason, matched: f.matched, blamed: append(f.blamed, nearest...), lacking: true, final: f.final}
		}
	}
	return t.unlessUnseen(f, l.subject.tools)
}

// nearestPartner explains why none of events, nearest first, is the subject's partner.
func (l *link) nearestPartner(t *timeline, s *search, subject *event, events []*event) (string, []*event) {
	for _, e := range events {
		if t.test(l.other, e.Call).truth == no {
			continue
		}
		a := e.hasStatus(StatusSuccess).and(l.tie.compare(subject.Call, e.Call)).and(s.related(subject, e))
		return fmt.Sprintf("; the nearest is %s: %s", e, a.why), []*event{e}
	}
	if why, blamed := t.nearestMiss(l.other, events); why != "" {
		return "; " + why, blamed
	}
	return "", nil
}

// readPartnerFilter reads the required filter for a partner that must succeed.
func readPartnerFilter(r reader, key string) *filter {
	fl := readNestedFilter(r.child(key), r.value(key))
	if fl.status == StatusError {
		r.child(key).fail("status", "can never hold: this call has to succeed")
	}
	return fl
}

// requires is the tool-requires matcher.
type requires struct{ link }

func readRequires(in reader) rule {
	r := &requires{readLink(in, readFilter(in), readPartnerFilter(in, "after"))}
	in.matcher.awaited = append(in.matcher.awaited, r.other)
	return r
}

func (r *requires) String() string {
	return fmt.Sprintf("calls %s only after a successful %s%s", r.subject, r.other, r.tie)
}

func (r *requires) judge(t *timeline) finding {
	precedes := func(subject, partner *event) answer { return finishedBefore(partner, subject) }
	return r.everyHasPartner(t, false, precedes, func(s *search, subject *event) (string, []*event) {
		earlier := slices.Clone(t.events[:subject.position])
		slices.Reverse(earlier)
		why, blamed := r.nearestPartner(t, s, subject, earlier)
		later := t.events[subject.position+1:]
		if i := slices.IndexFunc(later, func(e *event) bool { return t.test(r.other, e.Call).truth == yes }); why == "" && i >= 0 {
			why, blamed = fmt.Sprintf("; %s came too late", later[i]), []*event{later[i]}
		}
		return fmt.Sprintf("%s started before any %s had succeeded%s", subject, r.other, why), blamed
	})
}

// followedBy is the tool-followed-by matcher.
type followedBy struct{ link }

func readFollowedBy(in reader) rule {
	r := &followedBy{link{subject: readFilter(in), other: readPartnerFilter(in, "by")}}
	in.matcher.awaited = append(in.matcher.awaited, r.subject)
	return r
}

func (r *followedBy) String() string {
	return fmt.Sprintf("follows every call to %s with a successful %s", r.subject, r.other)
}

func (r *followedBy) judge(t *timeline) finding {
	return r.everyHasPartner(t, true, finishedBefore, func(s *search, subject *event) (string, []*event) {
		why, blamed := r.nearestPartner(t, s, subject, t.events[subject.position+1:])
		return fmt.Sprintf("%s was not followed by a successful %s%s", subject, r.other, why), blamed
	})
}

// notCalledAfter is the tool-not-called matcher with "after".
type notCalledAfter struct{ link }

func (r *notCalledAfter) String() string {
	return fmt.Sprintf("never calls %s after %s%s", r.subject, r.other, r.tie)
}

func (r *notCalledAfter) judge(t *timeline) finding {
	// It is enough that the subject started later. A forbidden call is still forbidden if it ran in parallel.
	l, related := r.link, func(_, _ *event) answer { return certain }
	if t.lenient && len(r.tie) > 0 {
		l.tie, related = r.tie.loosened(), r.nearlyTied
	}
	s := l.newSearch(t, false, false, related)
	f := finding{truth: yes, reason: fmt.Sprintf("found no call to %s after %s", r.subject, r.other), idle: len(s.all) == 0}
	subjects := t.suspects(r.subject)
	if len(subjects) == 0 {
		return t.unlessUnseen(f, r.subject.tools)
	}
	for _, subject := range subjects {
		if t.stopped() {
			break
		}
		if len(s.all) == 0 || !s.unordered && s.all[0].position >= subject.position {
			continue // no candidate came earlier, so skip computing the subject's key
		}
		p := s.partner(subject.event, subject.truth)
		offence := subject.and(p.answer)
		if offence.truth == yes {
			f.matched = append(f.matched, subject.event)
		}
		if offence.truth.not() >= f.truth {
			continue
		}
		f.truth, f.blamed, f.final = offence.truth.not(), []*event{subject.event, p.partner}, true
		f.reason = fmt.Sprintf("cannot tell whether %s is forbidden after %s: %s", subject.event, p.partner, offence.why)
	}
	if f.truth == no {
		f.reason = forbidden(f.matched, "is forbidden after "+f.blamed[1].String()).reason
	}
	return t.unlessUnseen(f, r.names())
}

// nearlyTied answers maybe for two calls that the tie joins only if spelling is ignored.
func (r *notCalledAfter) nearlyTied(subject, partner *event) answer {
	if a := r.tie.compare(subject.Call, partner.Call); a.truth == no {
		return answer{maybe, a.why + ", but the two differ only in spelling"}
	}
	return certain
}
