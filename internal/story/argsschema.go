package story

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

func readArgsSchema(f *fields, key string) condition {
	source := f.child(key).object
	if source == nil {
		return nil
	}
	compiled, err := schema.Compile(source)
	if err != nil {
		f.fail(key, "%v", err)
		return nil
	}
	// JSON Schema ignores a keyword that it does not know, so a misspelt one would pass everything.
	checkKeywords(f, key, source, keywordsOf(source))
	if source.Len() == 0 {
		f.fail(key, "must not be empty")
	}
	valid := onArguments(func(args any) string {
		problems := compiled.Validate(args)
		if len(problems) == 0 {
			return ""
		}
		return clip(join("args", problems[0].Path)+": "+problems[0].Cause, 2*previewLength)
	})
	return func(c *Call) answer {
		a := valid(c)
		if a.truth == no {
			args, _ := c.arguments()
			if _, refused := schema.HugeNumber(args); refused {
				a.truth = maybe // the validator did not look, and the input may be valid
			}
		}
		return a
	}
}

// The keywords of JSON Schema that check something or are meant not to.
var (
	everyDraft = strings.Fields(`
		$schema $id $ref $defs $comment definitions type enum const format
		multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern
		items contains maxItems minItems uniqueItems
		properties patternProperties additionalProperties propertyNames required dependencies maxProperties minProperties
		allOf anyOf oneOf not if then else
		title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType`)
	since2019 = strings.Fields(`$anchor unevaluatedItems unevaluatedProperties maxContains minContains dependentRequired dependentSchemas`)
)

// keywordsOf returns the keywords of the draft that a schema names, which is 2020-12 by default.
func keywordsOf(root *jsjson.Object) []string {
	switch draft := jsjson.Field[string](root, "$schema"); {
	case strings.Contains(draft, "draft-0"):
		return slices.Concat(everyDraft, []string{"additionalItems"})
	case strings.Contains(draft, "2019-09"):
		return slices.Concat(everyDraft, since2019, []string{"additionalItems", "$recursiveRef", "$recursiveAnchor"})
	}
	return slices.Concat(everyDraft, since2019, []string{"prefixItems", "$dynamicRef", "$dynamicAnchor"})
}

func checkKeywords(f *fields, path string, subschema any, keywords []string) {
	object, _ := subschema.(*jsjson.Object)
	for keyword, value := range object.All() {
		if !slices.Contains(keywords, keyword) && !strings.HasPrefix(keyword, "x-") {
			f.fail(path, "%q is not a keyword of this draft of JSON Schema, so it would check nothing%s", keyword, suggest.Hint(keyword, keywords))
		}
		schema.MapSubschemas(keyword, value, func(nested any) any {
			checkKeywords(f, path, nested, keywords)
			return nested
		})
	}
}
