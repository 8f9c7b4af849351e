package behavior

import (
	"fmt"
	"strings"
	"testing"
)

func TestAParameterThatWasOnceIgnoredRefusesNoTree(t *testing.T) {
	for _, c := range []struct{ leaf, parameters, ignored, warning string }{
		{"click", `"selector":"a","modifiers":"ctrl"`, "modifiers", `"ctrl" is not Alt`},
		{"key_press", `"key":"a","repeat":3`, "repeat", "true or false"},
		{"mouse_move", `"selector":"a","dx":1`, "dx", "instead of"},
		{"type", `"text":"a","delay_ms":"slow"`, "delay_ms", "a number"},
	} {
		program := compile(t, act(c.leaf, c.parameters))
		if got := fmt.Sprint(program.LoadWarnings(Once)); !strings.Contains(got, c.warning) || !strings.Contains(got, "runs without") {
			t.Errorf("%s {%s} warns %s", c.leaf, c.parameters, got)
		}
		r := beginProgram(t, program, Options{})
		if r.run(1); r.world.actions[0].Params[c.ignored] != nil {
			t.Errorf("%s {%s} reaches the page with %s", c.leaf, c.parameters, c.ignored)
		}
	}
	program, err := Compile(Definition{JSON: branch("subtree", `"name":"a","args":{"$expr":"1"}`)}, func(string, int) (Definition, error) {
		return Definition{Name: "a", Version: 1, JSON: pass}, nil
	})
	if err != nil || !strings.Contains(fmt.Sprint(program.LoadWarnings(Once)), "to name each argument") {
		t.Errorf("a subtree with other args: %v", err)
	}
}
