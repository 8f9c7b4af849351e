package story

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
)

// A reader takes values from an authored object that has met its schema. It collects the
// problems that a schema cannot see, such as a pattern that does not compile.
type reader struct {
	object *jsjson.Object
	steps  []string
	*reading
}

// A reading is what the readers of one document share.
type reading struct {
	root     any
	place    func(fault.Problem) fault.Problem // adds the file and line, if they are known
	problems []fault.Problem
	matcher  *Matcher // the one being read, if any
}

func newReader(v any) reader {
	object, _ := v.(*jsjson.Object)
	return reader{object: object, reading: &reading{root: v}}
}

// read validates v, and only if it is valid gives it to compile.
func read[T any](s *schema.Schema, v any, compile func(reader) T) (result T, problems []fault.Problem) {
	if problems := s.Validate(v); problems != nil {
		return result, problems
	}
	r := newReader(v)
	if compiled := compile(r); r.problems == nil {
		result = compiled
	}
	return result, r.problems
}

// fail reports a problem with key, or with the whole object if key is empty.
func (r reader) fail(key, format string, args ...any) {
	p := r.here(key)
	p.Cause = fmt.Sprintf(format, args...)
	r.problems = append(r.problems, p)
}

// here returns a problem with the location of key and no cause. The cause is added later, possibly during a run.
func (r reader) here(key string) fault.Problem {
	steps := r.steps
	if key != "" {
		steps = r.at(nil, key).steps
	}
	p := fault.Problem{Steps: steps, Path: document.PathText(r.root, steps)}
	if r.place != nil {
		p = r.place(p)
	}
	return p
}

// at returns a reader for v, which is at the given steps below this object.
func (r reader) at(v any, steps ...string) reader {
	object, _ := v.(*jsjson.Object)
	return reader{object, slices.Concat(r.steps, steps), r.reading}
}

func (r reader) child(key string) reader { return r.at(r.value(key), key) }

func (r reader) has(key string) bool {
	_, ok := r.object.Get(key)
	return ok
}

func (r reader) value(key string) any {
	v, _ := r.object.Get(key)
	return v
}

func (r reader) text(key string) string { return jsjson.Field[string](r.object, key) }

// list reads an array, or one value as an array of one.
func (r reader) list(key string) []any {
	v, ok := r.object.Get(key)
	if items, isList := v.([]any); isList || !ok {
		return items
	}
	return []any{v}
}

func (r reader) texts(key string) (texts []string) {
	for _, item := range r.list(key) {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}

// words reads a command line. YAML reads an unquoted 8080 or true as a number or a boolean, so each item is
// converted back to text.
func (r reader) words(key string) (words []string) {
	for _, item := range r.list(key) {
		words = append(words, fmt.Sprint(item))
	}
	return words
}

// amount and count return nil for a number that is absent.
func (r reader) amount(key string) *float64 {
	if !r.has(key) {
		return nil
	}
	return new(r.number(key))
}

func (r reader) count(key string) *int {
	if !r.has(key) {
		return nil
	}
	return new(int(r.number(key)))
}

func (r reader) number(key string) float64 {
	return jsjson.Float(jsjson.Field[json.Number](r.object, key))
}

// each reads every item of the array at key. If an item is not an object, its reader's object is nil.
func each[T any](r reader, key string, read func(item reader, v any) T) (all []T) {
	for i, v := range r.list(key) {
		all = append(all, read(r.at(v, key, strconv.Itoa(i)), v))
	}
	return all
}
