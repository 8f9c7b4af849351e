package story

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Change is what one call did to one place in the state.
type Change struct {
	Path   string
	Before Value // missing if the call added the key
	After  Value
}

// A setting is one entry of a response's "set".
type setting struct {
	steps []step
	value *template
	at    fault.Problem
}

// A step is a key or an index, written out or computed.
type step struct {
	key      string
	computed *formula
}

// pathStep matches name, .name or [expression].
var pathStep = lazy.Regexp(`^(?:\.?([^.\[\]]+)|\[((?:[^\[\]]|\[[^\[\]]*\])+)\])`)

func readSetting(r reader, path string, value any) setting {
	s := setting{value: readTemplate(r, value), at: r.here("")}
	r.problems = append(r.problems, s.value.problems()...)
	for rest := path; rest != "" || s.steps == nil; {
		m := pathStep().FindStringSubmatch(rest)
		if m == nil {
			r.fail("", "is not a path in the state; write one such as order.status or orders[args.id].status")
			break
		}
		next := step{key: m[1]}
		if m[2] != "" {
			next.computed = readFormula(r, m[2])
			r.problems = append(r.problems, next.computed.problems()...)
		}
		s.steps, rest = append(s.steps, next), rest[len(m[0]):]
	}
	return s
}

// apply returns the state with the setting made. The old state is not changed, since results and reports may hold it.
func (s setting) apply(state any, in *scope) (any, Change, error) {
	keys := make([]string, len(s.steps))
	for i, step := range s.steps {
		if keys[i] = step.key; step.computed != nil {
			v, err := step.computed.run(in)
			if err != nil {
				return nil, Change{}, err
			}
			if keys[i] = wordOf(v); keys[i] == "" {
				return nil, Change{}, standInFailed(because(s.at, "%s is no key or index", preview(v)))
			}
		}
	}
	value, err := s.value.fill(s.value.value, in)
	if err != nil {
		return nil, Change{}, err
	}
	change := Change{Path: strings.Join(keys, "."), After: Known(value)}
	state, err = s.put(state, keys, 0, &change)
	return state, change, err
}

// put returns a copy of container with the new value at keys[depth:]. It copies each container along the path. A
// new key is allowed only at the last step, and only if that step is computed. Otherwise a misspelt name would
// leave the real key unchanged, and a state matcher could pass.
func (s setting) put(container any, keys []string, depth int, change *Change) (any, error) {
	key, last := keys[depth], depth == len(keys)-1
	object, isObject := container.(*jsjson.Object)
	value, found := member(container, key)
	var err error
	switch {
	case !found && (!last || !isObject || s.steps[depth].computed == nil):
		missing := fmt.Sprintf("the state has no %s", strings.Join(keys[:depth+1], "."))
		return nil, standInFailed(because(s.at, "%s%s", missing, cmp.Or(suggest.Hint(key, object.Keys()), "; give it a first value under state")))
	case last:
		change.Before, value = Value{json: value, recorded: found}, change.After.json
	default:
		if value, err = s.put(value, keys, depth+1, change); err != nil {
			return nil, err
		}
	}
	if items, ok := container.([]any); ok {
		i, _ := strconv.Atoi(key) // member has checked it
		items = slices.Clone(items)
		items[i] = value
		return items, nil
	}
	copied := &jsjson.Object{}
	for name, item := range object.All() {
		copied.Set(name, item)
	}
	copied.Set(key, value)
	return copied, nil
}
