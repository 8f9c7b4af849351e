// Package redact keeps secrets out of what is shown and stored. It replaces each with a mark,
// such as [secret:password], in the spellings that pages, URLs and logs give it.
//
// A [Secret] has a name, and can be put back. [Credentials] are found in a configuration, and like the
// matches of a user's patterns they all become [Redacted].
//
// It guards against accidents. Code that sets out to smuggle a secret past it can.
package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/lazy"
)

// Limits on secrets.
const (
	MinLength  = 4 // characters; a shorter one would be found in any text
	MaxBytes   = 2048
	MaxSecrets = 32
)

// partMark stands for the beginning of a secret. Unlike a whole one's mark, it cannot be revealed.
const partMark = "[part of a secret]"

// longText is the length from which a text may have been cut without an ellipsis.
const longText = 200

var (
	validName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	anyMark   = lazy.Regexp(`(?i)\[(secret):`)
)

// A Secret is a value to hide, and the name that its mark shows.
type Secret struct{ Name, Value string }

// Mark returns what stands for the secret of this name.
func Mark(name string) string { return "[secret:" + name + "]" }

// CheckName refuses a name that cannot stand in a mark.
func CheckName(name string) error {
	if !validName().MatchString(name) {
		return fmt.Errorf("a secret's name is up to 64 letters, digits and underscores, and does not start with a digit; %.20q is not", name)
	}
	return nil
}

// A Set is some secrets. It is immutable, and nil hides nothing.
type Set struct {
	secrets  []*hidden // longest first, since one may hold another
	revealer *strings.Replacer
	given    []Secret

	literals []string // each spelling of each credential
	patterns []*regexp.Regexp
	mark     string // of both

	foreign, partial bool
}

// New prepares a set. Of two secrets with one name both are hidden, and the first is revealed. No error shows a value.
func New(secrets ...Secret) (*Set, error) {
	if len(secrets) > MaxSecrets {
		return nil, fmt.Errorf("there are %d secrets, and the limit is %d", len(secrets), MaxSecrets)
	}
	s := &Set{given: slices.Clone(secrets)}
	var pairs []string
	for _, secret := range secrets {
		if err := CheckName(secret.Name); err != nil {
			return nil, err
		}
		core := strings.TrimSpace(secret.Value) // a field may drop the rest
		if utf8.RuneCountInString(core) < MinLength || len(secret.Value) > MaxBytes || !utf8.ValidString(core) {
			return nil, fmt.Errorf("the secret %q must be UTF-8 text of at least %d characters and at most %d bytes", secret.Name, MinLength, MaxBytes)
		}
		s.secrets = append(s.secrets, newHidden(secret.Name, core))
		pairs = append(pairs, Mark(secret.Name), secret.Value)
	}
	slices.SortStableFunc(s.secrets, func(a, b *hidden) int { return b.length - a.length })
	s.revealer = strings.NewReplacer(pairs...)
	return s, nil
}

// Secrets returns what the set was made of.
func (s *Set) Secrets() []Secret {
	if s == nil {
		return nil
	}
	return slices.Clone(s.given)
}

// With returns a set that hides as s does, and also holds the secrets of newer, which come first.
func (s *Set) With(newer *Set) (*Set, error) {
	older := slices.DeleteFunc(s.Secrets(), func(secret Secret) bool { return slices.Contains(newer.Secrets(), secret) })
	both, err := New(append(newer.Secrets(), older...)...)
	if err == nil && s != nil {
		both.foreign, both.partial = s.foreign, s.partial
	}
	return both, err
}

// Foreign returns the set for text from others. It also spoils marks that are in the text already,
// so that nobody can have a secret revealed to them without knowing it.
func (s *Set) Foreign() *Set { return s.with(func(s *Set) { s.foreign = true }) }

// Partial returns the set for a place where a secret was typed half-way. It also hides beginnings.
func (s *Set) Partial() *Set { return s.with(func(s *Set) { s.partial = true }) }

func (s *Set) with(change func(*Set)) *Set {
	if s == nil {
		return nil
	}
	changed := *s
	change(&changed)
	return &changed
}

// Reveal puts the secrets in place of their marks.
func (s *Set) Reveal(text string) string {
	if s == nil || s.revealer == nil {
		return text
	}
	return s.revealer.Replace(text)
}

// Holds reports whether there is something to hide in text.
func (s *Set) Holds(text string) bool { return s != nil && len(s.find(text)) > 0 }

// Text returns text with the secrets hidden.
func (s *Set) Text(text string) string {
	if s == nil {
		return text
	}
	keep := func(text string) string { return text }
	if s.foreign && strings.Contains(text, "[") {
		keep = func(text string) string { return anyMark().ReplaceAllString(text, "[$1 ") }
	}
	return replace(text, s.find(text), keep)
}

// replace puts the marks in place of sorted finds, and passes the rest of the text through keep.
func replace(text string, finds []find, keep func(string) string) string {
	if len(finds) == 0 {
		return keep(text)
	}
	var out strings.Builder
	done := 0
	for _, f := range finds {
		if f.start >= done {
			out.WriteString(keep(text[done:f.start]) + f.mark)
		}
		done = max(done, f.end)
	}
	return out.String() + keep(text[done:])
}

type find struct {
	start, end int
	mark       string
}

// find lists what is to be hidden, by its start and then the longest first. Finds may overlap.
func (s *Set) find(text string) (finds []find) {
	if finds = s.findLiterals(text); len(text) < shortestPart {
		return sorted(finds)
	}
	add := func(pattern *regexp.Regexp, piece string, offset int, mark string) {
		for _, at := range pattern.FindAllStringIndex(piece, -1) {
			finds = append(finds, find{offset + at[0], offset + at[1], mark})
		}
	}
	for _, h := range s.secrets {
		add(h.whole, text, 0, h.mark)
	}
	for _, h := range s.secrets {
		if s.partial {
			add(h.begun(), text, 0, partMark)
		}
		offset := 0
		for piece := range strings.SplitSeq(text, "…") {
			if offset+len(piece) < len(text) || len(text) >= longText {
				tail := max(len(piece)-h.length*longestSpelling, 0)
				add(h.cut(), piece[tail:], offset+tail, partMark)
			}
			offset += len(piece) + len("…")
		}
	}
	return sorted(finds)
}

func sorted(finds []find) []find {
	slices.SortStableFunc(finds, func(a, b find) int {
		if a.start != b.start {
			return a.start - b.start
		}
		return b.end - a.end
	})
	return finds
}
