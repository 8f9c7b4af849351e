package bound

import (
	"strings"
	"unicode/utf16"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/textfile"
)

// A trimmer applies the limits that concern one value at a time.
type trimmer struct {
	Limits
	cuts Cuts
}

func (t *trimmer) trim(v any, shape *schema.Shape, depth int) any {
	own := shape.For(v)
	if own.Whole {
		return v
	}
	tooDeep := t.Depth > 0 && depth >= t.Depth
	switch v := v.(type) {
	case string:
		return t.text(v)
	case []any:
		if !tooDeep || !takesMarker(shape) {
			return t.array(v, own, depth)
		}
	case *jsjson.Object:
		if !tooDeep || !takesMarker(shape) {
			return t.object(v, own, depth)
		}
	default:
		return v
	}
	t.cuts.note("nesting deeper than %d levels", t.Depth)
	return depthMarker
}

// takesMarker reports whether any string may stand in a place.
func takesMarker(shape *schema.Shape) bool {
	return shape.Allows("string") && !shape.For(depthMarker).Whole
}

func (t *trimmer) array(items []any, shape *schema.Shape, depth int) any {
	if keep := max(t.Items, shape.MinItems); t.Items > 0 && len(items) > keep {
		t.cuts.note("lists longer than %d entries", t.Items)
		items = items[:keep]
	}
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = t.trim(item, shape.Items, depth+1)
	}
	return out
}

func (t *trimmer) object(object *jsjson.Object, shape *schema.Shape, depth int) any {
	room := orUnlimited(t.Keys) // for the keys that the schema does not name
	for _, key := range object.Keys() {
		if _, named := shape.Property(key); named {
			room--
		}
	}
	out := &jsjson.Object{}
	for key, value := range object.All() {
		child, named := shape.Property(key)
		if !named {
			if room--; room < 0 {
				t.cuts.note("objects with more than %d keys", t.Keys)
				continue
			}
			// A cut key must not take the place of another.
			if cut := t.text(key); cut != key {
				_, original := object.Get(cut)
				_, earlier := out.Get(cut)
				if _, named := shape.Property(cut); original || earlier || named {
					continue
				}
				key = cut
			}
		}
		out.Set(key, t.trim(value, child, depth+1))
	}
	return out
}

func (t *trimmer) text(s string) string {
	if t.StripControls && strings.ContainsFunc(s, textfile.IsControl) {
		t.cuts.note("control characters")
		s = strings.Map(func(r rune) rune {
			if textfile.IsControl(r) {
				return -1
			}
			return r
		}, s)
	}
	clipped := Clip(s, orUnlimited(t.String))
	if clipped != s {
		t.cuts.note("text longer than %d characters", t.String)
	}
	return clipped
}

// Clip returns s if it has at most limit UTF-16 code units, else the whole characters
// that fit, followed by [StringMarker].
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	units := 0
	for i, r := range s {
		if units += utf16.RuneLen(r); units > limit {
			return s[:i] + StringMarker
		}
	}
	return s
}
