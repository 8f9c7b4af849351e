package server

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A stray is an argument that a tool does not take. A result names at most maxStrays, each cut to maxStrayName characters.
const maxStrays, maxStrayName = 50, 100

// laterTypes are the arguments of write_experiment that version 0.1.0 ignored, with their types. An older client may
// send any value in them, so a value of another type is a stray and not an error.
var laterTypes = map[string]string{"params": "object", "commit": "string", "dirty": "boolean", "artifacts": "array"}

// laterFilters are the filters that version 0.1.0 ignored. It also ignored names that resemble them, so those still pass.
var laterFilters = map[string][]string{"list_proposals": {"ready", "tag"}, "list_experiments": {"outcome", "include_metrics"}}

// fieldFilters maps the fields of a proposal's row that people mistake for filters to the real filters.
var fieldFilters = map[string]string{"subdir": "system", "proposed_by": "system", "test_status": "status"}

// sortArguments separates the arguments that a tool takes from the strays.
func sortArguments(tool string, args *jsjson.Object, input *schema.Shape) (taken, strays *jsjson.Object) {
	taken, strays = &jsjson.Object{}, &jsjson.Object{}
	for name, value := range args.All() {
		_, fits := input.Properties[name]
		if want, later := laterTypes[name]; later && tool == toolWriteExperiment {
			if text, isText := value.(string); isText && (text == "" || text == "null") {
				continue // some hosts send an unset option this way
			} else if isText && want != "string" {
				// Hosts also send objects and arrays as JSON in a string.
				if jsjson.Count([]byte(text)) <= notebook.MaxValues {
					if inner, err := jsjson.Parse([]byte(text)); err == nil && jsjson.TypeName(inner) == want {
						value = inner
					}
				}
			}
			fits = jsjson.TypeName(value) == want
		}
		if fits {
			taken.Set(name, value)
		} else {
			strays.Set(name, value)
		}
	}
	return taken, strays
}

// checkStrays lets undeclared arguments pass, as the original does, unless one looks like
// a misspelt filter or revision: ignoring that would give a wrong answer that looks right.
func checkStrays(tool string, taken, strays *jsjson.Object, input *schema.Shape) error {
	var guarded []string
	for _, name := range slices.Sorted(maps.Keys(input.Properties)) {
		if _, lists := input.Properties["cursor"]; (lists && !slices.Contains(laterFilters[tool], name)) || name == "expected_revision" {
			guarded = append(guarded, name)
		}
	}
	_, handedBack := strays.Get("path") // a whole result of read_proposal, which has a revision too
	for name, value := range strays.All() {
		if value == "" || (handedBack && name == "revision") {
			continue
		}
		meant, near := suggest.Nearest(name, guarded)
		if tool == "list_proposals" && fieldFilters[name] != "" {
			meant, near = fieldFilters[name], true
		}
		if _, given := taken.Get(meant); near && !given {
			return fault.New(notebook.CodeUnknownArgument, "%s has no argument %q; did you mean %q?", tool, name, meant).With("field", name)
		}
	}
	return nil
}

// withStrays returns a result that says what became of the strays.
func withStrays(tool string, result any, strays *jsjson.Object, input *schema.Shape) (any, error) {
	value, err := jsjson.From(result)
	object, isObject := value.(*jsjson.Object)
	if err != nil || !isObject {
		return result, err
	}
	field, fate := "ignored_arguments", "ignored"
	if tool == toolWriteExperiment {
		field, fate = "extra_arguments", "stored under extra"
	}
	declared := slices.Sorted(maps.Keys(input.Properties))
	var names, warnings []any
	for _, name := range strays.Keys()[:min(strays.Len(), maxStrays)] {
		name = bound.Clip(name, maxStrayName)
		warning := fmt.Sprintf("%s has no argument %q, so it was %s%s", tool, name, fate, suggest.Hint(name, declared))
		if slices.Contains(declared, name) {
			warning = fmt.Sprintf("%s must be a JSON %s, so it was %s", name, laterTypes[name], fate)
		}
		names, warnings = append(names, name), append(warnings, warning)
	}
	if more := strays.Len() - maxStrays; more > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more arguments were %s", more, fate))
	}
	object.Set(field, names)
	object.Set("warnings", warnings)
	return object, nil
}
