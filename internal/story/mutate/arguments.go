package mutate

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

const (
	maxPaths = 40 // values that are mutated in one call
	maxItems = 2  // items that are mutated in one array
)

// A leaf is a value with nothing inside it.
type leaf struct {
	path  string // with * for an index
	value any
	// replace returns a copy of the whole value with other in place of this leaf.
	replace func(other any) any
}

// omitted, given to a leaf's replace, takes the leaf out.
type omitted struct{}

// leaves yields the leaves of a JSON value.
func leaves(v any) iter.Seq[leaf] {
	return func(yield func(leaf) bool) { leaf{"", v, func(other any) any { return other }}.walk(yield) }
}

func (l leaf) walk(yield func(leaf) bool) bool {
	object, _ := l.value.(*jsjson.Object)
	items, _ := l.value.([]any)
	if object.Len() == 0 && len(items) == 0 {
		return yield(l)
	}
	for key, value := range object.All() {
		if !(leaf{join(l.path, key), value, func(other any) any { return l.replace(withKey(object, key, other)) }}).walk(yield) {
			return false
		}
	}
	for i, item := range items[:min(len(items), maxItems)] {
		if !(leaf{join(l.path, "*"), item, func(other any) any { return l.replace(withItem(items, i, other)) }}).walk(yield) {
			return false
		}
	}
	return true
}

func join(path, step string) string { return strings.TrimPrefix(path+"."+step, ".") }

func withKey(o *jsjson.Object, key string, value any) *jsjson.Object {
	copied := &jsjson.Object{}
	for k, v := range o.All() {
		if k != key {
			copied.Set(k, v)
		} else if _, omit := value.(omitted); !omit {
			copied.Set(k, value)
		}
	}
	return copied
}

func withItem(items []any, i int, value any) []any {
	if _, omit := value.(omitted); omit {
		return slices.Delete(slices.Clone(items), i, i+1)
	}
	return slices.Replace(slices.Clone(items), i, i+1, value)
}

// wrongInputs yields copies of input that each have one wrong value, with that value's path. The wrong value comes
// from [slips] or from another call to the tool, or the value is left out.
func wrongInputs(input any, t *tool) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		n := 0
		for l := range leaves(input) {
			if n++; n > maxPaths {
				return
			}
			wrong := slips(l.value)
			for _, example := range t.examples {
				other, _ := example.Arguments()
				if found := story.ValuesAt(other, l.path); len(found) > 0 && !story.Contains(found[0], l.value) {
					wrong = append(wrong, found[0])
					break
				}
			}
			if l.path != "" && wrong != nil {
				wrong = append(wrong, omitted{})
			}
			for _, value := range wrong {
				if !yield(l.path, l.replace(value)) {
					return
				}
			}
		}
	}
}

// slips returns wrong values for v. For a number or a text, one is nearly right and one is far off.
func slips(v any) []any {
	switch v := v.(type) {
	case bool:
		return []any{!v}
	case json.Number:
		const far = 1000
		return []any{json.Number(nudged(string(v))), json.Number(jsjson.FormatNumber(min(max(jsjson.Float(v), 1), 1e300) * far))}
	case string:
		return []any{nudged(v), "something else"}
	case nil:
		return []any{"something else"}
	}
	return nil // an empty object or array
}

// nudged changes the last digit of text, or else adds a letter, so that an invented id looks like a real one.
func nudged(text string) string {
	i := strings.LastIndexAny(text, "0123456789")
	if i < 0 {
		return text + "x"
	}
	return text[:i] + string("1234567898"[text[i]-'0']) + text[i+1:]
}
