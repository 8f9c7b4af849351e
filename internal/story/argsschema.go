package story

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

func readArgsSchema(r reader, key string) condition {
	source := r.child(key).object
	compiled, err := schema.Compile(source)
	if err != nil {
		r.fail(key, "%v", err)
		return nil
	}
	// JSON Schema ignores a keyword that it does not know, so a misspelt one would pass everything.
	checkKeywords(r, key, source, draftOf(source))
	return onArguments(func(args any, _ bool) answer {
		problems := compiled.Validate(args)
		if len(problems) == 0 {
			return certain
		}
		a := answer{no, clip(join("args", problems[0].Path)+": "+problems[0].Cause, 2*previewLength)}
		if problems[0].Kind == fault.Unchecked {
			a.truth = maybe
		}
		return a
	})
}

// The keywords of JSON Schema.
var (
	// inert keywords are annotations and definitions, which never validate anything.
	inert = strings.Fields(`
		$schema $id $defs $comment definitions
		title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType`)
	common = slices.Concat(inert, strings.Fields(`
		$ref type enum const format
		multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern
		items contains maxItems minItems uniqueItems
		properties patternProperties additionalProperties propertyNames required dependencies maxProperties minProperties
		allOf anyOf oneOf not if then else`))
	since2019 = strings.Fields(`$anchor unevaluatedItems unevaluatedProperties maxContains minContains dependentRequired dependentSchemas`)
)

// A draft describes one version of JSON Schema.
type draft struct {
	keywords []string
	refAlone bool // keywords beside a $ref are ignored
}

// draftOf returns the draft that a schema names, which is 2020-12 by default.
func draftOf(root *jsjson.Object) draft {
	before2019 := func(lacks string) draft {
		keywords := slices.Concat(common, []string{"additionalItems"})
		return draft{slices.DeleteFunc(keywords, func(k string) bool { return slices.Contains(strings.Fields(lacks), k) }), true}
	}
	switch name := jsjson.Field[string](root, "$schema"); {
	case strings.Contains(name, "draft-04"):
		return before2019("if then else const contains propertyNames")
	case strings.Contains(name, "draft-06"):
		return before2019("if then else")
	case strings.Contains(name, "draft-07"):
		return before2019("")
	case strings.Contains(name, "2019-09"):
		return draft{keywords: slices.Concat(common, since2019, []string{"additionalItems", "$recursiveRef", "$recursiveAnchor"})}
	}
	return draft{keywords: slices.Concat(common, since2019, []string{"prefixItems", "$dynamicRef", "$dynamicAnchor"})}
}

func checkKeywords(r reader, path string, subschema any, d draft) {
	object, _ := subschema.(*jsjson.Object)
	_, refers := object.Get("$ref")
	for keyword, value := range object.All() {
		switch {
		case strings.HasPrefix(keyword, "x-"):
		case !slices.Contains(d.keywords, keyword):
			r.fail(path, "%q is not a keyword of this draft of JSON Schema, so it would check nothing%s", keyword, suggest.Hint(keyword, d.keywords))
		case refers && d.refAlone && keyword != "$ref" && !slices.Contains(inert, keyword):
			r.fail(path, "%q beside $ref would check nothing in this draft of JSON Schema; put both in an allOf, or leave out $schema", keyword)
		}
		schema.MapSubschemas(keyword, value, func(nested any) any {
			checkKeywords(r, path, nested, d)
			return nested
		})
	}
}
