package story

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

// options are the keys that turn on a Story's optional features. They are not reserved: a Story in a module may use
// the same names for its author's own data.

var (
	options       = append([]string{"cases"}, optionalParts...)
	catchesSchema = schema.Load("story/matcher.schema.json#/properties/catches")
)

// An Exported is a Story that comes from a module.
type Exported struct {
	*Story
	IsCase bool     // it is one of the export's cases
	Unused []string // warnings about keys that look like options but have no effect
}

// ParseExport returns the Story that a module exports, or one Story for each of its cases.
//
// If the Story's options do not work and the Story is valid without them, all the options are ignored, because
// those keys may be the author's own data. They may also be a mistake, so [Exported.Unused] warns about them.
func ParseExport(v any) ([]*Exported, []fault.Problem) {
	r := newReader(v)
	found := r.child("__ethogramNotes") // added by the worker; see node/describe.ts
	stories, problems := parseCases(v)
	if causes := found.texts("problems"); causes != nil {
		stories, problems = nil, each(found, "problems", func(_ reader, cause any) fault.Problem { return fault.Problem{Cause: wordOf(cause)} })
	}
	var unused []string
	if why := whyUnused(r, stories, problems); why != "" && !found.has("promptIsTurn") {
		if s, keys := withoutOptions(r); s != nil {
			stories, problems = []*Exported{{Story: s}}, nil
			for _, key := range keys {
				unused = append(unused, fmt.Sprintf("the key %q is not used, since %s", key, why))
			}
		}
	}
	unused = append(unused, Misspelt(found.texts("dropped"), options)...)
	each(r, "expectations", func(e reader, _ any) any {
		unused = append(unused, Misspelt(e.object.Without("matcher").Keys(), []string{"catches"})...)
		return nil
	})
	for _, s := range stories[:min(len(stories), 1)] { // once for all the cases
		for _, warning := range unused {
			s.Unused = append(s.Unused, fmt.Sprintf("in Story %q, %s", s.ID, warning))
		}
	}
	return stories, problems
}

// Misspelt returns a warning for each of keys that resembles the name of an option.
func Misspelt(keys, options []string) (warnings []string) {
	for _, key := range keys {
		if hint := suggest.Hint(key, options); hint != "" && !slices.Contains(options, key) {
			warnings = append(warnings, fmt.Sprintf("the key %q is not used%s", key, hint))
		}
	}
	return warnings
}

func parseCases(v any) (stories []*Exported, problems []fault.Problem) {
	expanded, problems := ExpandCases(v)
	for _, one := range expanded {
		s, problems := ParseStory(one)
		if problems != nil {
			return nil, InCase(problems, v, one)
		}
		stories = append(stories, &Exported{Story: s, IsCase: one != v})
	}
	return stories, problems
}

// whyUnused says what keeps a Story's options from working, or returns "".
func whyUnused(r reader, stories []*Exported, problems []fault.Problem) string {
	if problems != nil {
		return "the Story does not load with its options (" + problems[0].String() + ")"
	}
	// Almost any data is valid as a state or as cases, so they count as options only if something uses them.
	switch s := stories[0]; {
	case s.IsCase && !casePlaceholder().MatchString(Known(r.object.Without("cases")).Text()):
		return "no {{placeholder}} takes a value from its cases"
	case s.State != nil && s.Tools == nil && s.User == nil && !s.Uses("state") && !s.Uses("command"):
		return "no stand-in or matcher reads its state"
	}
	for _, key := range options {
		if _, isNumber := r.value(key).(json.Number); r.has(key) && IsBlank(r.value(key)) && !isNumber && key != "state" {
			return "its " + key + " is empty"
		}
	}
	return ""
}

// withoutOptions reads a Story without its options, and without any catches that are not valid example calls. It
// also returns the keys that it left out. It returns nil if there are no such keys, or if the Story is not valid
// without them.
func withoutOptions(r reader) (*Story, []string) {
	unused := slices.DeleteFunc(slices.Clone(options), func(key string) bool { return !r.has(key) })
	plain := r.object.Without(options...)
	plain.Set("expectations", each(r, "expectations", func(e reader, v any) any {
		if !e.has("catches") || catchesSchema.Validate(e.value("catches")) == nil {
			return v
		}
		unused = append(unused, e.here("catches").Path)
		return e.object.Without("catches")
	}))
	s, _ := ParseStory(plain)
	if s == nil || s.Prompt == "" || len(unused) == 0 {
		return nil, nil
	}
	for i, authored := range r.list("expectations") { // restore the removed keys, because the digest covers them
		s.Expectations[i].Raw, _ = authored.(*jsjson.Object)
	}
	return s, unused
}
