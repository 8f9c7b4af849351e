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
	checkKeywords(f, key, source)
	if source.Len() == 0 {
		f.fail(key, "must not be empty")
	}
	return onArguments(func(args any) string {
		problems := compiled.Validate(args)
		if len(problems) == 0 {
			return ""
		}
		return clip(join("args", problems[0].Path)+": "+problems[0].Cause, 2*previewLength)
	})
}

// keywords are those of JSON Schema from draft 7 to 2020-12, apart from the ones that start with $.
var keywords = strings.Fields(`
	type enum const format
	multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern
	items prefixItems additionalItems unevaluatedItems contains maxContains minContains maxItems minItems uniqueItems
	properties patternProperties additionalProperties unevaluatedProperties propertyNames
	required dependentRequired dependentSchemas dependencies maxProperties minProperties
	allOf anyOf oneOf not if then else definitions
	title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema`)

func checkKeywords(f *fields, path string, subschema any) {
	object, _ := subschema.(*jsjson.Object)
	for keyword, value := range object.All() {
		if !slices.Contains(keywords, keyword) && !strings.HasPrefix(keyword, "$") && !strings.HasPrefix(keyword, "x-") {
			f.fail(path, "%q is not a JSON Schema keyword, so it would check nothing%s", keyword, suggest.Hint(keyword, keywords))
		}
		schema.MapSubschemas(keyword, value, func(nested any) any {
			checkKeywords(f, path, nested)
			return nested
		})
	}
}
