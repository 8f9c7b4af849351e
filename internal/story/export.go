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

// A Story in a module may have keys of its author's own, and the names of the options are not reserved.

var (
	options       = append([]string{"cases"}, optionalParts...)
	catchesSchema = schema.Load("story/matcher.schema.json#/properties/catches")
)

// An Exported is a Story that comes from a module.
type Exported struct {
	*Story
	IsCase bool     // it is one of the export's cases
	Unused []string // warnings of keys that may be meant as options, and have no effect
}

// ParseExport returns the Story that a module exports, or one for each of its cases.
//
// A Story whose options do not work, and that is whole without them, is read without any of
// them: they may be its author's own. [Exported.Unused] names them, since they may be a mistake too.
func ParseExport(v any) ([]*Exported, []fault.Problem) {
	r := newReader(v)
	found := r.child("__ethogramNotes") // what only the worker could see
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

// Misspelt warns of each of an author's own keys that is like the name of an option.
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
	// Nearly any data is a valid state or list of cases, so these must also have some effect.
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

// withoutOptions reads a Story without its options, or the catches that are no example calls, and names them.
// It returns nil if the Story has none, or is not whole without them.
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
	for i, authored := range r.list("expectations") { // a digest covers an expectation's own keys
		s.Expectations[i].Raw, _ = authored.(*jsjson.Object)
	}
	return s, unused
}
