package behavior

import (
	"cmp"
	"fmt"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// Synthesize builds a flat tree of jsjson values from steps, each an action's
// name or an object. Its fields are in the original's order, so it has the same
// hash. The result still has to be compiled.
func Synthesize(name, strategy string, steps []any) (any, error) {
	children := make([]any, len(steps))
	for i, step := range steps {
		id := fmt.Sprintf("step_%d", i+1)
		switch step := step.(type) {
		case string:
			children[i] = jsjson.NewObject("id", id, "type", typeAction, "name", step)
		case *jsjson.Object:
			text := func(key string) string { return jsjson.Field[string](step, key) }
			child := jsjson.NewObject(
				"id", cmp.Or(text("id"), id),
				"type", cmp.Or(text("type"), typeAction),
				"name", cmp.Or(text("name"), text("action"), fmt.Sprintf("action_%d", i+1)),
			)
			// The original drops all but the parameters, which would silently change what a step means.
			for _, key := range []string{"parameters", "guard", "timeout_ms", "children"} {
				if value, _ := step.Get(key); value != nil {
					child.Set(key, value)
				}
			}
			children[i] = child
		default:
			return nil, fault.New(CodeValidation, "step %d is %s", i+1, jsjson.TypeName(step)).
				WithRemedy(`Give an action's name, or an object such as {"name": "sleep", "parameters": {"ms": 100}}.`)
		}
	}
	return jsjson.NewObject("id", name, "type", cmp.Or(strategy, typeSequence), "children", children), nil
}
