package bound

import (
	"encoding/json"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A cost is a value's size, or a budget for it.
type cost struct{ nodes, bytes int }

func (c cost) plus(d cost) cost   { return cost{c.nodes + d.nodes, c.bytes + d.bytes} }
func (c cost) minus(d cost) cost  { return cost{c.nodes - d.nodes, c.bytes - d.bytes} }
func (c cost) within(d cost) bool { return c.nodes <= d.nodes && c.bytes <= d.bytes }

func measure(v any) cost {
	switch v := v.(type) {
	case string:
		return cost{1, quotedSize(v)}
	case json.Number:
		return cost{1, len(v)}
	case []any:
		c := cost{1, len("[]") + max(0, len(v)-1)}
		for _, item := range v {
			c = c.plus(measure(item))
		}
		return c
	case *jsjson.Object:
		c := cost{1, len("{}") + max(0, v.Len()-1)}
		for key, item := range v.All() {
			c = c.plus(keyCost(key)).plus(measure(item))
		}
		return c
	}
	text, _ := jsjson.Marshal(v) // what is not JSON fails when it is sent
	size := len(text)
	for _, c := range text {
		if c == '<' || c == '>' || c == '&' {
			size += len(`\u003c`) - 1
		}
	}
	return cost{1, size}
}

func keyCost(key string) cost { return cost{bytes: quotedSize(key) + len(":")} }

func quotedSize(s string) int {
	size := len(s) + len(`""`)
	for _, r := range s {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
			size++
		case r < ' ', r == '<', r == '>', r == '&':
			size += len(`\u0000`) - 1
		case r == '\u2028', r == '\u2029':
			size += len(`\u2028`) - len("\u2028")
		}
	}
	return size
}
