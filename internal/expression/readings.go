package expression

import (
	"slices"
	"strings"
)

// A Reading is a name that an expression can read, such as ball.x, with its value.
type Reading struct {
	Name    string
	Value   any
	Present bool
}

// Readings returns each name in the expression once, with what it stands for now.
func (e *Expr) Readings(values Values) []Reading {
	var readings []Reading
	for _, ref := range e.references {
		name := strings.Join(ref.path, ".")
		if !slices.ContainsFunc(readings, func(r Reading) bool { return r.Name == name }) {
			value, _, found := ref.follow(values)
			readings = append(readings, Reading{name, value, found})
		}
	}
	return readings
}

// follow returns the reference's value, and how many parts of its path were looked up.
func (ref *reference) follow(values Values) (value any, used int, found bool) {
	value, found = values.Value(ref.key)
	used = 1
	if !found && ref.flatKey >= 0 {
		if value, found = values.Value(ref.flatKey); found {
			used = 2
		}
	}
	for ; found && used < len(ref.path); used++ {
		object, _ := value.(map[string]any)
		value, found = object[ref.path[used]]
	}
	return value, used, found
}
