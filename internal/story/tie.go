package story

import (
	"cmp"
	"slices"
	"strings"
)

// A tie is the "same" field: which of a call's arguments must equal which of an
// earlier call's values. The empty tie holds for any two calls.
type tie []strand

type strand struct {
	argument   string // a path in the later call's input
	fromResult bool
	source     string // a path in the earlier call's input or result
	lenient    bool
}

// readLink joins two filters by the matcher's tie. It adds the tie's argument paths to the filters, so that
// misspelt ones get a warning.
func readLink(r reader, subject, other *filter) link {
	t := readTie(r)
	for _, s := range t {
		subject.arguments = append(subject.arguments, s.argument)
		if !s.fromResult {
			other.arguments = append(other.arguments, s.source)
		}
	}
	return link{subject, other, t}
}

func readTie(r reader) (t tie) {
	if r.text("same") == "args" {
		return tie{{argument: wholeValue, source: wholeValue}}
	}
	pairs := r.child("same")
	for _, argument := range pairs.object.Keys() {
		side, path, _ := strings.Cut(pairs.text(argument), ".")
		t = append(t, strand{argument: argument, fromResult: side == "result", source: cmp.Or(path, wholeValue)})
	}
	return t
}

// loosened returns the tie that also joins calls whose values differ only in spelling.
func (t tie) loosened() tie {
	loose := slices.Clone(t)
	for i := range loose {
		loose[i].lenient = true
	}
	return loose
}

func (t tie) String() string {
	if len(t) == 0 {
		return ""
	}
	arguments := make([]string, len(t))
	for i, s := range t {
		arguments[i] = s.argument
		if s.argument == wholeValue {
			arguments[i] = "input"
		}
	}
	return " for the same " + strings.Join(arguments, " and ")
}

func (s strand) inSubject(c *Call) (any, answer) {
	args, a := c.arguments()
	return s.valueAt(args, a, s.argument, "the later call's "+pathIn("args", s.argument))
}

func (s strand) inPartner(c *Call) (any, answer) {
	side := c.arguments
	if s.fromResult {
		side = c.result
	}
	v, a := side()
	return s.valueAt(v, a, s.source, "its "+s.sourcePath())
}

func (s strand) sourcePath() string {
	if s.fromResult {
		return pathIn("result", s.source)
	}
	return pathIn("args", s.source)
}

func (s strand) valueAt(v any, known answer, path, label string) (any, answer) {
	if known.truth != yes {
		return nil, known
	}
	if s.lenient {
		if v, ok := lookupLoosely(v, path); ok {
			return plainValue(v), certain
		}
	} else if v, ok := lookup(v, path); ok {
		return v, certain
	}
	return nil, answer{no, label + " is absent"}
}

// subjectKey and partnerKey return equal keys for two calls that the tie joins.
func (t tie) subjectKey(c *Call) (string, answer) { return t.key(c, strand.inSubject) }
func (t tie) partnerKey(c *Call) (string, answer) { return t.key(c, strand.inPartner) }

func (t tie) key(c *Call, value func(strand, *Call) (any, answer)) (string, answer) {
	var key []byte
	known := certain
	for _, s := range t {
		v, a := value(s, c)
		key, known = fingerprint(key, v), known.and(a)
	}
	return string(key), known
}

// compare says whether the tie joins the two calls, and if not, where they differ.
func (t tie) compare(subject, partner *Call) answer {
	all := certain
	for _, s := range t {
		want, a := s.inSubject(subject)
		got, b := s.inPartner(partner)
		if a = a.and(b); a.truth == yes {
			a = unless(difference(got, want, s.sourcePath(), true))
		}
		all = all.and(a)
	}
	return all
}
