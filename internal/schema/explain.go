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

// explain turns the library's error tree into plain problems, in a stable order.
func (s *Schema) explain(failure *jsonschema.ValidationError, root any) []fault.Problem {
	var found []fault.Problem
	for _, leaf := range leaves(failure) {
		found = append(found, s.describe(leaf, root)...)
	}
	slices.SortFunc(found, func(a, b fault.Problem) int {
		return cmp.Or(slices.CompareFunc(a.Steps, b.Steps, compareSteps), cmp.Compare(a.Cause, b.Cause))
	})
	found = slices.CompactFunc(found, func(a, b fault.Problem) bool { return a.Cause == b.Cause && slices.Equal(a.Steps, b.Steps) })
	if more := len(found) - maxProblems; more > 0 {
		found = append(found[:maxProblems], fault.More(more))
	}
	for i := range found {
		found[i].Path = document.PathText(root, found[i].Steps)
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

// likeliestBranch returns the errors of the one anyOf or oneOf branch that the writer probably meant. It skips
// branches of the wrong type, prefers those whose const keywords match, and then takes the one with the fewest
// errors.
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

func (s *Schema) describe(e *jsonschema.ValidationError, root any) []fault.Problem {
	path, sub := e.InstanceLocation, s.subschema(e.SchemaURL)
	value, properties := at(root, path), jsjson.Field[*jsjson.Object](sub, "properties")
	var found []fault.Problem
	add := func(what fault.Kind, key, rule, quoting string) {
		found = append(found, fault.Problem{Kind: what, Steps: slices.Concat(path, []string{key}), Rule: rule, Cause: rule + quoting})
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		object, _ := value.(*jsjson.Object)
		strays := slices.DeleteFunc(slices.Clone(object.Keys()), func(key string) bool { return slices.Contains(properties.Keys(), key) })
		for _, key := range k.Missing {
			instead := ""
			if stray, ok := suggest.Nearest(key, strays); ok {
				instead = " (found " + document.Show(stray) + " instead)"
			}
			add(fault.Missing, key, cmp.Or(ownWords(jsjson.Field[*jsjson.Object](properties, key), "absent"), "is required"), instead)
		}
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			hint := suggest.Hint(key, properties.Keys())
			if hint == "" && properties.Len() > 0 {
				hint = "; the known keys are " + strings.Join(properties.Keys(), ", ")
			}
			add(fault.UnknownKey, key, "unknown key"+hint, "")
		}
	default:
		p := fault.Problem{Kind: fault.WrongValue, Steps: path, Found: value}
		if p.Rule = ownWords(sub, keyword(k)); p.Rule != "" {
			p.Cause = p.Rule
		} else {
			p.Rule, p.Cause = cause(k, value)
		}
		found = append(found, p)
	}
	return found
}

// ownWords returns the message that a schema's "x-errors" gives for a failed keyword, or "". The keyword "absent"
// stands for a missing property. Schemas use x-errors where the default message, as for a pattern or a "not", would
// be unclear.
func ownWords(sub *jsjson.Object, keyword string) string {
	return jsjson.Field[string](jsjson.Field[*jsjson.Object](sub, "x-errors"), keyword)
}

func keyword(k jsonschema.ErrorKind) string {
	if _, not := k.(*kind.Not); not {
		return "not"
	}
	return strings.Join(k.KeywordPath(), "/")
}

// cause returns the rule that a value breaks, and a whole message that also quotes the value.
func cause(k jsonschema.ErrorKind, value any) (rule, whole string) {
	got := ", not " + document.Show(value)
	switch k := k.(type) {
	case *kind.Type:
		want := make([]string, len(k.Want))
		for i, name := range k.Want {
			want[i] = WithArticle(name)
		}
		rule = "must be " + strings.Join(want, " or ")
	case *kind.Enum:
		var shown, names []string
		for _, option := range k.Want {
			shown = append(shown, document.Show(option))
			if name, ok := option.(string); ok {
				names = append(names, name)
			}
		}
		word, _ := value.(string)
		rule, got = "must be one of "+strings.Join(shown, ", "), got+suggest.Hint(word, names)
	case *kind.Const:
		rule = "must be " + document.Show(k.Want)
	case *kind.Pattern:
		rule = "must match " + k.Want
	case *kind.Minimum:
		rule = "must be at least " + number(k.Want)
	case *kind.Maximum:
		rule = "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		rule = "must be more than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		rule = "must be less than " + number(k.Want)
	case *kind.MinLength:
		rule, got = tooFew(k.Want, k.Got, "characters"), ""
	case *kind.MinItems:
		rule, got = tooFew(k.Want, k.Got, "items"), ""
	case *kind.MinProperties:
		rule, got = tooFew(k.Want, k.Got, "keys"), ""
	case *kind.MaxLength:
		rule, got = tooMany(k.Want, k.Got, "characters"), ""
	case *kind.MaxItems:
		rule, got = tooMany(k.Want, k.Got, "items"), ""
	case *kind.MaxProperties:
		rule, got = tooMany(k.Want, k.Got, "keys"), ""
	case *kind.FalseSchema, *kind.Not:
		rule, got = "is not allowed here", ""
	default:
		return "", k.LocalizedString(message.NewPrinter(language.English)) // the library's text may quote the value, so it is not a rule
	}
	return rule, rule + got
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

// subschema returns the part of the schema at url.
func (s *Schema) subschema(url string) *jsjson.Object {
	sub, _, _ := s.resolve("", strings.TrimPrefix(url, base))
	object, _ := sub.(*jsjson.Object)
	return object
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
