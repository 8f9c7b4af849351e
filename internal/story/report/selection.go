package report

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Selection says which Stories were asked for. A Story must match one entry of each list that is not empty.
type Selection struct {
	Patterns []string `json:"ids,omitempty"` // ids, or globs in which * is any text and ? is one character
	Tags     []string `json:"tags,omitempty"`
	Agents   []string `json:"agents,omitempty"`
	Shard    Shard    `json:"shard,omitzero"`
}

// Glob compiles one of a Selection's Patterns.
func Glob(pattern string) (matches func(id string) bool) {
	wildcards := strings.NewReplacer(`\*`, `.*`, `\?`, `.`)
	return regexp.MustCompile(`(?s)^` + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + `$`).MatchString
}

// holds reports whether the selection includes a baseline Story, going by the id, tags and agent that it had in the
// baseline.
func (sel Selection) holds(s *pastStory) bool {
	anyOf := func(wanted []string, matches func(string) bool) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
	}
	return sel.Shard.Holds(s.ID) &&
		anyOf(sel.Tags, func(tag string) bool { return slices.Contains(s.Tags, tag) }) &&
		anyOf(sel.Agents, func(agent string) bool { return agent == s.Agent }) &&
		anyOf(sel.Patterns, func(pattern string) bool { return Glob(pattern)(s.ID) })
}

// A Shard is one of several disjoint parts of a selection. The zero Shard is all
// of it. A *Shard can be the value of a flag.
type Shard struct{ index, count int }

// Holds reports whether the Story with this id belongs to the shard. Only the id decides, so adding a Story never
// moves another one to a different shard.
func (s Shard) Holds(id string) bool {
	if s.count == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(id))
	return binary.BigEndian.Uint64(sum[:])%uint64(s.count) == uint64(s.index-1)
}

// Set reads I/N, where I counts from 1.
func (s *Shard) Set(text string) error {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return errors.New("write I/N with I from 1 to N, such as 2/4")
	}
	s.index, s.count = index, count
	return nil
}

func (s Shard) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index, s.count)
}

// Type names the flag's value in help.
func (Shard) Type() string { return "I/N" }

// MarshalText writes I/N.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads I/N.
func (s *Shard) UnmarshalText(text []byte) error { return s.Set(string(text)) }
