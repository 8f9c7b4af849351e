package release

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

// kind names the type of a decoded JSON value. In a release's answers it stands for any value of that type.
func kind(v any) string {
	switch v.(type) {
	case string:
		return "<string>"
	case float64:
		return "<number>"
	case bool:
		return "<boolean>"
	case []any:
		return "<array>"
	case map[string]any:
		return "<object>"
	}
	return "<null>"
}

// promised returns the part of two answers that later releases must repeat. A value on which
// the two differ, or that may vary, keeps only its type.
func promised(a, b any, varies func(key string, v any) bool) any {
	var walk func(key string, a, b any) any
	walk = func(key string, a, b any) any {
		switch a := a.(type) {
		case map[string]any:
			if b, ok := b.(map[string]any); ok && !varies(key, a) {
				kept := map[string]any{}
				for key := range a {
					if _, ok := b[key]; ok {
						kept[key] = walk(key, a[key], b[key])
					}
				}
				return kept
			}
		case []any:
			if b, ok := b.([]any); ok && len(a) == len(b) && !varies(key, a) {
				kept := make([]any, len(a))
				for i := range a {
					kept[i] = walk(key, a[i], b[i])
				}
				return kept
			}
		default:
			if a == b && !varies(key, a) {
				return a
			}
		}
		return kind(a)
	}
	return walk("", a, b)
}

// losses lists what a release's answer has and today's lacks. Objects may gain keys.
// With grows, arrays may gain items and change their order.
func losses(path string, released, now any, grows bool) (lost []string) {
	differs := func() []string {
		return []string{fmt.Sprintf("%s was %.200s and is now %.200s", strings.TrimPrefix(path, "."), compact(released), compact(now))}
	}
	switch released := released.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		if !ok {
			return differs()
		}
		for _, key := range slices.Sorted(maps.Keys(released)) {
			if value, ok := object[key]; ok {
				lost = append(lost, losses(path+"."+key, released[key], value, grows)...)
			} else {
				lost = append(lost, fmt.Sprintf("%s is gone", strings.TrimPrefix(path+"."+key, ".")))
			}
		}
	case []any:
		items, ok := now.([]any)
		if !ok || !grows && len(items) != len(released) {
			return differs()
		}
		for i, item := range released {
			at := fmt.Sprintf("%s.%d", path, i)
			if !grows {
				lost = append(lost, losses(at, item, items[i], grows)...)
				continue
			}
			// The nearest of today's items says best what changed.
			nearest := []string{fmt.Sprintf("%s is gone; it was %.400s", strings.TrimPrefix(at, "."), compact(item))}
			for j, now := range items {
				if found := losses(at, item, now, grows); j == 0 || len(found) < len(nearest) {
					nearest = found
				}
			}
			lost = append(lost, nearest...)
		}
	case float64:
		// The last digits of a statistic depend on the order of its operations.
		if number, ok := now.(float64); !ok || math.Abs(number-released) > 1e-12 {
			return differs()
		}
	default:
		if released != now && released != kind(now) {
			return differs()
		}
	}
	return lost
}

func TestAnAnswerMayGainButNotLose(t *testing.T) {
	const released = `{"id": "a", "at": "<string>", "parent": null, "runs": [{"n": 1}, {"n": 2}]}`
	for _, c := range []struct {
		now   string
		grows bool
		want  string
	}{
		{`{"id": "a", "at": "noon", "parent": null, "runs": [{"n": 1, "new": 0}, {"n": 2}], "new": 0}`, false, ""},
		{`{"id": "b", "at": "noon", "parent": null, "runs": [{"n": 1}, {"n": 2}]}`, false, `id was "a" and is now "b"`},
		{`{"id": "a", "at": 12, "parent": null, "runs": [{"n": 1}, {"n": 2}]}`, false, `at was "<string>" and is now 12`},
		{`{"id": "a", "at": "noon", "runs": [{"n": 1}, {"n": 2}]}`, false, "parent is gone"},
		{`{"id": "a", "at": "noon", "parent": null, "runs": [{"n": 1}]}`, false, `runs was [{"n":1},{"n":2}] and is now [{"n":1}]`},
		{`{"id": "a", "at": "noon", "parent": null, "runs": [{"n": 2}, {"n": 3}, {"n": 1}]}`, true, ""},
		{`{"id": "a", "at": "noon", "parent": null, "runs": [{"n": 1}, {"n": 3}]}`, true, "runs.1.n was 2 and is now 1"},
	} {
		if got := strings.Join(losses("", decode(released), decode(c.now), c.grows), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.now, got, c.want)
		}
	}
}
