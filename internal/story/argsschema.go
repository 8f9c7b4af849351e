package story

import (
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ethogram/ethogram/internal/jsjson"
)

func readArgsSchema(f *fields, key string) condition {
	if f.child(key).object == nil {
		return nil
	}
	source, _ := f.get(key)
	plain := func(v any) any {
		return jsjson.Unordered(v)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	_ = compiler.AddResource("urn:args", plain(source))
	compiled, err := compiler.Compile("urn:args")
	if err != nil {
		f.fail(key, "is not a JSON Schema: %v", err)
		return nil
	}
	return onArguments(func(args any) string {
		if err := compiled.Validate(plain(args)); err != nil {
			return strings.Join(strings.Fields(err.Error()), " ")
		}
		return ""
	})
}
