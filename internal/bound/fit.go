package bound

import (
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// A fitter applies the limits on the whole: it keeps values in order until the budget is spent.
type fitter struct{ marker string }

// fit returns as much of v as the budget holds. If not even the least valid form of v
// fits, it returns that form, and the caller finds it too large.
func (f fitter) fit(v any, shape *schema.Shape, budget cost) any {
	own := shape.For(v)
	size := measure(v)
	if own.Whole || size.within(budget) {
		return v
	}
	switch container := v.(type) {
	case []any:
		v = f.array(container, own, budget)
		size = measure(v)
	case *jsjson.Object:
		v = f.object(container, own, budget)
		size = measure(v)
	}
	if !size.within(budget) && len(own.Properties) == 0 && takesMarker(shape) && measure(f.marker).within(size) {
		return f.marker
	}
	return v
}

// least is the cost of the smallest valid form of v.
func (f fitter) least(v any, shape *schema.Shape) cost { return measure(f.fit(v, shape, cost{})) }

// comma is charged for every entry, which overcounts each container by one byte.
var comma = cost{bytes: 1}

func (f fitter) array(items []any, shape *schema.Shape, budget cost) any {
	left := budget.minus(measure([]any{}))
	floors := make([]cost, min(shape.MinItems, len(items)))
	for i := range floors {
		floors[i] = f.least(items[i], shape.Items)
		left = left.minus(floors[i]).minus(comma)
	}
	marker := measure(f.marker).plus(comma)
	marked := takesMarker(shape.Items) && marker.within(left)
	if marked {
		left = left.minus(marker)
	}
	out := []any{}
	for i, item := range items {
		required := i < len(floors)
		room := left.minus(comma)
		if required {
			room = left.plus(floors[i])
		}
		kept := f.fit(item, shape.Items, room)
		size := measure(kept)
		if !required && !size.within(room) {
			if marked {
				out = append(out, f.marker)
			}
			break
		}
		out, left = append(out, kept), room.minus(size)
	}
	return out
}

// markerKey is the room kept for the key of the entry that takes the marker.
var markerKey = cost{bytes: 64}

func (f fitter) object(object *jsjson.Object, shape *schema.Shape, budget cost) any {
	left := budget.minus(measure(&jsjson.Object{}))
	floors := map[string]cost{}
	for key, value := range object.All() {
		if child, named := shape.Property(key); named {
			floors[key] = f.least(value, child)
			left = left.minus(floors[key]).minus(keyCost(key)).minus(comma)
		}
	}
	marker := measure(f.marker).plus(markerKey).plus(comma)
	marked := len(floors) < object.Len() && takesMarker(shape.Others) && marker.within(left)
	if marked {
		left = left.minus(marker)
	}
	out := &jsjson.Object{}
	spent := false
	for key, value := range object.All() {
		child, named := shape.Property(key)
		if spent && !named {
			continue
		}
		room := left.minus(keyCost(key)).minus(comma)
		if named {
			room = left.plus(floors[key])
		}
		kept := f.fit(value, child, room)
		if size := measure(kept); named || size.within(room) {
			out.Set(key, kept)
			left = room.minus(size)
			continue
		}
		if spent = true; marked && keyCost(key).within(markerKey) {
			out.Set(key, f.marker)
		}
	}
	return out
}
