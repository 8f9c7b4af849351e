package story

import (
	"cmp"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A tie is the "same" field: which of a call's arguments must equal which of an
// earlier call's values. The empty tie holds for any two calls.
type tie []strand

type strand struct {
	argument   string // a path in the later call's input
	fromResult bool
	source     string // a path in the earlier call's input or result
}

// readLink joins two filters by the matcher's tie, whose paths are arguments that they look for.
func readLink(f *fields, subject, other *filter) link {
	t := readTie(f)
	for _, s := range t {
		subject.arguments = append(subject.arguments, s.argument)
		if !s.fromResult {
			other.arguments = append(other.arguments, s.source)
		}
	}
	return link{subject, other, t}
}

func readTie(f *fields) tie {
	v, ok := f.get("same")
	if !ok {
		return nil
	}
	if v == "args" {
		return tie{{argument: wholeValue, source: wholeValue}}
	}
	pairs, _ := v.(*jsjson.Object)
	if pairs == nil || pairs.Len() == 0 {
		f.fail("same", `must be "args" or name arguments, such as {id: args.id}, not %s`, preview(v))
		return nil
	}
	var t tie
	for argument, value := range pairs.All() {
		text, _ := value.(string)
		side, path, dotted := strings.Cut(text, ".")
		if side != "args" && side != "result" || dotted && path == "" {
			f.fail(join("same", argument), "must be a path in the earlier call, such as args.id or result.id, not %s", preview(value))
		}
		t = append(t, strand{argument, side == "result", cmp.Or(path, wholeValue)})
	}
	return t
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
	return valueAt(args, a, s.argument, "the later call's "+pathIn("args", s.argument))
}

func (s strand) inPartner(c *Call) (any, answer) {
	side := c.arguments
	if s.fromResult {
		side = c.result
	}
	v, a := side()
	return valueAt(v, a, s.source, "its "+s.sourcePath())
}

func (s strand) sourcePath() string {
	if s.fromResult {
		return pathIn("result", s.source)
	}
	return pathIn("args", s.source)
}

func valueAt(v any, known answer, path, label string) (any, answer) {
	if known.truth != yes {
		return nil, known
	}
	if v, ok := lookup(v, path); ok {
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
