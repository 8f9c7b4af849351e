package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// maxProblems is how many problems one validation spells out.
const maxProblems = 20

type finding struct {
	path  []string
	cause string
	atKey bool // the key is wrong, not its value
}

// explain turns the library's error tree into plain findings, in a stable order.
func (s *Schema) explain(failure *jsonschema.ValidationError, root any) []finding {
	var found []finding
	for _, leaf := range leaves(failure) {
		found = append(found, s.describe(leaf, root)...)
	}
	slices.SortFunc(found, func(a, b finding) int {
		return cmp.Or(slices.CompareFunc(a.path, b.path, compareSteps), cmp.Compare(a.cause, b.cause))
	})
	found = slices.CompactFunc(found, func(a, b finding) bool { return a.cause == b.cause && slices.Equal(a.path, b.path) })
	if more := len(found) - maxProblems; more > 0 {
		found = append(found[:maxProblems], finding{cause: fault.More(more)})
	}
	return found
}

func compareSteps(a, b string) int {
	i, errA := strconv.Atoi(a)
	j, errB := strconv.Atoi(b)
	if errA == nil && errB == nil {
		return cmp.Compare(i, j)
	}
	return cmp.Compare(a, b)
}

func leaves(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return likeliestBranch(e)
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var all []*jsonschema.ValidationError
		for _, cause := range e.Causes {
			all = append(all, leaves(cause)...)
		}
		if len(all) > 0 {
			return all
		}
	}
	return []*jsonschema.ValidationError{e}
}

// likeliestBranch reports only the alternative that the writer seems to have meant:
// one of the right type, with its constants right, and then with the fewest errors.
func likeliestBranch(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	var best []*jsonschema.ValidationError
	bestCost := 0
	wrongType := &kind.Type{}
	for _, branch := range e.Causes {
		found := leaves(branch)
		if t, ok := found[0].ErrorKind.(*kind.Type); ok && len(found[0].InstanceLocation) == len(e.InstanceLocation) {
			wrongType.Got, wrongType.Want = t.Got, append(wrongType.Want, t.Want...)
			continue
		}
		cost := len(found)
		if slices.ContainsFunc(found, func(e *jsonschema.ValidationError) bool { _, ok := e.ErrorKind.(*kind.Const); return ok }) {
			cost += 1000
		}
		if best == nil || cost < bestCost {
			best, bestCost = found, cost
		}
	}
	if best == nil {
		slices.Sort(wrongType.Want)
		wrongType.Want = slices.Compact(wrongType.Want)
		return []*jsonschema.ValidationError{{InstanceLocation: e.InstanceLocation, ErrorKind: wrongType}}
	}
	return best
}

func (s *Schema) describe(e *jsonschema.ValidationError, root any) []finding {
	path := e.InstanceLocation
	value := at(root, path)
	var found []finding
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		object, _ := value.(*jsjson.Object)
		declared := s.declaredKeys(e.SchemaURL)
		strays := slices.DeleteFunc(slices.Clone(object.Keys()), func(key string) bool { return slices.Contains(declared, key) })
		for _, key := range k.Missing {
			cause := "is required"
			if stray, ok := suggest.Nearest(key, strays); ok {
				cause += " (found " + document.Show(stray) + " instead)"
			}
			found = append(found, finding{path: slices.Concat(path, []string{key}), cause: cause})
		}
	case *kind.AdditionalProperties:
		declared := s.declaredKeys(e.SchemaURL)
		for _, key := range k.Properties {
			hint := suggest.Hint(key, declared)
			if hint == "" && len(declared) > 0 {
				hint = "; the known keys are " + strings.Join(declared, ", ")
			}
			found = append(found, finding{path: slices.Concat(path, []string{key}), cause: "unknown key" + hint, atKey: true})
		}
	default:
		found = append(found, finding{path: path, cause: cause(k, value)})
	}
	return found
}

func cause(k jsonschema.ErrorKind, value any) string {
	got := ", not " + document.Show(value)
	switch k := k.(type) {
	case *kind.Type:
		want := make([]string, len(k.Want))
		for i, name := range k.Want {
			want[i] = WithArticle(name)
		}
		return "must be " + strings.Join(want, " or ") + got
	case *kind.Enum:
		var shown, names []string
		for _, option := range k.Want {
			shown = append(shown, document.Show(option))
			if name, ok := option.(string); ok {
				names = append(names, name)
			}
		}
		word, _ := value.(string)
		return "must be one of " + strings.Join(shown, ", ") + got + suggest.Hint(word, names)
	case *kind.Const:
		return "must be " + document.Show(k.Want) + got
	case *kind.Pattern:
		return "must match " + k.Want + got
	case *kind.Minimum:
		return "must be at least " + number(k.Want) + got
	case *kind.Maximum:
		return "must be at most " + number(k.Want) + got
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(k.Want) + got
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want) + got
	case *kind.MinLength:
		return tooFew(k.Want, k.Got, "characters")
	case *kind.MinItems:
		return tooFew(k.Want, k.Got, "items")
	case *kind.MinProperties:
		return tooFew(k.Want, k.Got, "keys")
	case *kind.MaxLength:
		return tooMany(k.Want, k.Got, "characters")
	case *kind.MaxItems:
		return tooMany(k.Want, k.Got, "items")
	case *kind.MaxProperties:
		return tooMany(k.Want, k.Got, "keys")
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed here"
	}
	return k.LocalizedString(message.NewPrinter(language.English))
}

func tooFew(want, got int, unit string) string {
	if want == 1 {
		return "must not be empty"
	}
	return fmt.Sprintf("must have at least %d %s, not %d", want, unit, got)
}

func tooMany(want, got int, unit string) string {
	return fmt.Sprintf("must have at most %d %s, not %d", want, unit, got)
}

// WithArticle puts "a" or "an" before the name of a JSON Schema type, unless it is null.
func WithArticle(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "array", "integer", "object":
		return "an " + typeName
	}
	return "a " + typeName
}

func number(r *big.Rat) string {
	f, _ := r.Float64()
	return jsjson.FormatNumber(f)
}

// declaredKeys returns the property names of the subschema at url.
func (s *Schema) declaredKeys(url string) []string {
	sub, _, _ := s.resolve("", strings.TrimPrefix(url, base))
	object, _ := sub.(*jsjson.Object)
	return jsjson.Field[*jsjson.Object](object, "properties").Keys()
}

// at returns the value that path leads to, or nil.
func at(v any, path []string) any {
	for _, step := range path {
		switch container := v.(type) {
		case *jsjson.Object:
			v, _ = container.Get(step)
		case map[string]any:
			v = container[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(container) {
				return nil
			}
			v = container[i]
		default:
			return nil
		}
	}
	return v
}
