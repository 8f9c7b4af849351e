package redact

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// Credentials are looked for in all the evidence of a run, which may be many megabytes. So they are
// found by plain search for a few spellings, and not by the patterns that find a typed secret.

const ellipsis = "…"

// singleQuoted escapes a string as Node and Python print one.
var singleQuoted = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func (s *Set) withLiterals(values []string) *Set {
	return s.with(func(s *Set) {
		s.literals = slices.Clone(s.literals)
		for _, value := range values {
			if len(value) >= shortestCredential {
				s.literals = append(s.literals, literalSpellings(value)...)
			}
		}
		slices.Sort(s.literals)
		s.literals = slices.Compact(s.literals)
	})
}

// literalSpellings returns a value as it is, in a URL, in HTML, in JSON (once or twice) and in base64, as Basic authentication has it.
func literalSpellings(value string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON := inner(jsjson.Quote(value))
	inGoJSON, _ := json.Marshal(value) // a string
	all := []string{
		value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		inJSON, inner(jsjson.Quote(inJSON)), inner(string(inGoJSON)), strings.ReplaceAll(inJSON, "/", `\/`),
		singleQuoted.Replace(value),
	}
	return append(all, base64Cores(value)...)
}

// base64Cores returns what a value becomes in base64, wherever it stands in what was encoded.
func base64Cores(value string) (cores []string) {
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		// Each end shares a character with its neighbour.
		if own := encoded[(before*8+5)/6 : (before+len(value))*8/6]; len(own) >= shortestEncoding {
			cores = append(cores, own)
		}
	}
	return cores
}

// findLiterals lists the credentials and the patterns' matches in a text, and the part of a credential on either side of an ellipsis.
func (s *Set) findLiterals(text string) (finds []find) {
	finds = s.matches(text, 0)
	cuts := indexes(text, ellipsis)
	for _, literal := range s.literals {
		for _, at := range indexes(text, literal) {
			finds = append(finds, find{at, at + len(literal), s.mark})
		}
		for _, at := range cuts {
			after := at + len(ellipsis)
			for n := len(literal) - 1; n >= MinLength; n-- {
				if strings.HasSuffix(text[:at], literal[:n]) {
					finds = append(finds, find{at - n, at, s.mark})
				}
				if strings.HasPrefix(text[after:], literal[len(literal)-n:]) {
					finds = append(finds, find{after, after + n, s.mark})
				}
			}
		}
	}
	return finds
}

func indexes(text, part string) (all []int) {
	for from := 0; ; from += len(part) {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return all
		}
		from += at
		all = append(all, from)
	}
}

// maxLearnt bounds the matches that [Set.Knowing] keeps.
const maxLearnt = 1000

// Knowing returns the set for words about some texts. It also hides what its patterns match in those where that
// is quoted in part, or without the text around it, and so would no longer match. each must call see with every text.
func (s *Set) Knowing(each func(see func(text string))) *Set {
	if s == nil || len(s.patterns) == 0 {
		return s
	}
	var matches []string
	each(func(text string) {
		for _, f := range s.matches(text, 0) {
			if len(matches) < maxLearnt {
				matches = append(matches, text[f.start:f.end])
			}
		}
	})
	return s.withLiterals(matches)
}

// Adding returns the set, which may be nil, with more credentials.
func (s *Set) Adding(more *Credentials) *Set {
	if s == nil {
		return more.Set()
	}
	if len(more.values) == 0 {
		return s
	}
	return s.withLiterals(more.values)
}

// Marking returns the set with another mark in place of [Redacted].
func (s *Set) Marking(mark string) *Set { return s.with(func(s *Set) { s.mark = mark }) }

// Object returns an object, which may be nil, with the secrets hidden. It shares with o the parts that have none.
func (s *Set) Object(o *jsjson.Object) *jsjson.Object {
	if s == nil {
		return o
	}
	hidden, _ := MapJSON(o, s.Text)
	return hidden.(*jsjson.Object)
}

// MapJSON changes each string, key and number of a jsjson value, and reports whether any is different. A number that is becomes a string.
func MapJSON(v any, change func(string) string) (_ any, changed bool) {
	switch v := v.(type) {
	case string:
		text := change(v)
		return text, text != v
	case json.Number:
		if text := change(string(v)); text != string(v) {
			return text, true
		}
	case []any:
		list := v
		for i, item := range v {
			if item, differs := MapJSON(item, change); differs {
				if !changed {
					list, changed = slices.Clone(v), true
				}
				list[i] = item
			}
		}
		return list, changed
	case *jsjson.Object:
		pairs := make([]any, 0, 2*v.Len())
		for key, item := range v.All() {
			name := change(key)
			item, differs := MapJSON(item, change)
			pairs, changed = append(pairs, name, item), changed || differs || name != key
		}
		if changed {
			return jsjson.NewObject(pairs...), true
		}
	}
	return v, false
}
