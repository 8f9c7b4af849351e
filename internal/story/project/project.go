// Package project finds, loads and fingerprints the Agents and Stories in a folder.
package project

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Project is all that one load found. Nothing changes it afterwards.
type Project struct {
	Root, Name string
	Revision   string
	Config     *manifest.Config
	UsesNode   bool

	Agents   []story.Agent   // in discovery order
	Stories  []*Story        // in discovery order
	Warnings []fault.Problem // of all the Stories
	Unloaded []fault.Problem // files and keys that look like Stories or settings, but were not loaded

	byID map[string]*Story
}

// A Story is a Story of a project, with what is needed to run it.
type Story struct {
	*story.Story
	Job      worker.Job // set if a profile runs it
	Warnings []string
	unused   []string // the Warnings that are about unused keys
}

// An Adapter says how a project's Stories are written and run.
type Adapter struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}

// The adapters.
var (
	TypeScript = Adapter{"typescript", "TypeScript"}
	Command    = Adapter{"command", "Command"}
)

// Adapter returns TypeScript for a project with any code for Node, else Command.
func (p *Project) Adapter() Adapter {
	if p.UsesNode {
		return TypeScript
	}
	return Command
}

// Story returns the Story with an id, or nil.
func (p *Project) Story(id string) *Story { return p.byID[id] }

// NotFound returns the error for an id that no Story has.
func (p *Project) NotFound(id string) *fault.Error {
	ids := make([]string, len(p.Stories))
	for i, s := range p.Stories {
		ids[i] = s.ID
	}
	return fault.New(story.CodeStoryNotFound, "there is no Story %q%s", id, suggest.Hint(id, ids)).
		WithRemedy("ethogram_list_stories, or `ethogram story list`, shows the ids.")
}

// Sorted returns the Stories by id, in the order of JavaScript's localeCompare in English.
func (p *Project) Sorted() []*Story {
	stories := slices.Clone(p.Stories)
	sortByLocale(collate.New(language.English), stories, func(s *Story) string { return s.ID })
	return stories
}

func sortByLocale[T any](collator *collate.Collator, items []T, text func(T) string) {
	var buffer collate.Buffer
	keys := make(map[string]string, len(items))
	for _, item := range items {
		keys[text(item)] = string(collator.KeyFromString(&buffer, text(item)))
	}
	slices.SortStableFunc(items, func(a, b T) int { return strings.Compare(keys[text(a)], keys[text(b)]) })
}

// compareCodeUnits orders strings as JavaScript does: by UTF-16, in which a
// character beyond U+FFFF comes before U+E000.
func compareCodeUnits(a, b string) int {
	const firstByteOfU10000 = 0xF0
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) || max(a[i], b[i]) < firstByteOfU10000 {
		return cmp.Compare(a[i:], b[i:])
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

// RunWarnings returns the warnings that follow from a Story's runs. It returns nil if loading already warned about
// the Story's tools or arguments.
func (s *Story) RunWarnings(seen *story.Sightings) []string {
	if len(s.Warnings) > len(s.unused) {
		return nil
	}
	return seen.Warnings(s.Story)
}
