package behavior

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
)

func TestPageLeavesRefuseParametersThatMakeNoSense(t *testing.T) {
	for _, c := range []struct{ leaf, parameters, want string }{
		{"click", `"selector": "a", "x": 1`, `needs "x" and "y" together`},
		{"drag", `"selector": "a", "dx": 1, "modifiers": ["Shift", "a"]`, `"a" is not Alt, Control, Meta or Shift`},
		{"drag", `"selector": "a", "to": "b", "dx": 1`, "instead of"},
		{"click", `"modifiers": "ctrl"`, `"ctrl" is not Alt`},
		{"drag", `"selector": "a"`, `needs "to", or "to_x" and "to_y", or "dx" and "dy"`},
		{"drag", `"selector": "a", "dx": 1, "steps": 601`, "the limit is 600"},
		{"select", `"selector": "a", "value": ["a", 1]`, "a string, or an array"},
		{"read", `"selector": "a"`, `needs the parameter "into"`},
		{"read", `"selector": "a", "into": "k", "what": "attribute:"`, "attribute:NAME"},
		{"read", `"selector": "a", "into": "k", "what": ["text", "count"]`, "cannot be in a list"},
		{"read", `"selector": "a", "into": "k", "what": ["value", "attribute:value"]`, `two fields would be named "value"`},
		{"answer_dialog", `"pattern": "("`, `bad "pattern"`},
	} {
		_, err := Compile(Definition{JSON: fmt.Sprintf(`{"type": "action", "name": %q, "parameters": {%s}}`, c.leaf, c.parameters)}, nil)
		if err == nil || !strings.Contains(fault.From(err).Detail(), c.want) {
			t.Errorf("%s {%s}: %v, want %q", c.leaf, c.parameters, err, c.want)
		}
	}
}
