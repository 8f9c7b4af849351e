package story

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

// maxCount keeps counts exact as both int32 and float64.
const maxCount = math.MaxInt32

// fields reads one authored object and collects every problem instead of
// stopping at the first. It remembers the keys that were asked for, so the
// valid keys of an object are never listed twice.
type fields struct {
	object   *jsjson.Object // nil if the value was not an object, which is already reported
	path     string
	asked    []string
	problems *[]fault.Problem
	matcher  *Matcher // the one being read, if any
}

func readObject(v any, path string, problems *[]fault.Problem) *fields {
	f := &fields{path: path, problems: problems}
	f.object, _ = v.(*jsjson.Object)
	if f.object == nil {
		*problems = append(*problems, fault.Problem{Path: path, Cause: "must be an object, not " + typeOf(v)})
	}
	return f
}

func join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}

func index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// fail reports a problem with key, or with the whole object if key is empty.
func (f *fields) fail(key, format string, args ...any) {
	if f.object != nil {
		*f.problems = append(*f.problems, fault.Problem{Path: join(f.path, key), Cause: fmt.Sprintf(format, args...)})
	}
}

func (f *fields) get(key string) (any, bool) {
	if f.object == nil {
		return nil, false
	}
	if !slices.Contains(f.asked, key) {
		f.asked = append(f.asked, key)
	}
	return f.object.Get(key)
}

func (f *fields) has(key string) bool {
	_, ok := f.get(key)
	return ok
}

func (f *fields) require(key string) bool {
	ok := f.has(key)
	if !ok {
		f.fail(key, "is required")
	}
	return ok
}

func (f *fields) forbid(keys []string) {
	for _, key := range keys {
		if f.has(key) {
			f.fail(key, "is not allowed here: only evaluation gives a verdict")
		}
	}
}

// rejectUnknown reports every key that nothing has asked for.
func (f *fields) rejectUnknown() {
	if f.object == nil {
		return
	}
	for key := range f.object.All() {
		if !slices.Contains(f.asked, key) {
			f.fail(key, "unknown key %q%s", key, hintOrList(key, f.asked))
		}
	}
}

func hintOrList(word string, valid []string) string {
	if hint := suggest.Hint(word, valid); hint != "" {
		return hint
	}
	return "; use one of " + strings.Join(valid, ", ")
}

func (f *fields) nested(key string, v any) *fields {
	return readObject(v, join(f.path, key), f.problems)
}

// child reads the object at key, which must be present.
func (f *fields) child(key string) *fields {
	v, _ := f.get(key)
	return f.nested(key, v)
}

// text reads an optional string.
func (f *fields) text(key string) (string, bool) {
	v, ok := f.get(key)
	if !ok {
		return "", false
	}
	s, ok := v.(string)
	if !ok {
		f.fail(key, "must be a string, not %s", typeOf(v))
	}
	return s, ok
}

// requiredText reads a string that may be empty.
func (f *fields) requiredText(key string, limit int) string {
	f.require(key)
	s, _ := f.text(key)
	if len(s) > limit && jsjson.Length(s) > limit {
		f.fail(key, "is longer than %d characters", limit)
	}
	return s
}

// label reads a required string that is not blank.
func (f *fields) label(key string, limit int) string {
	before := len(*f.problems)
	s := f.requiredText(key, limit)
	if len(*f.problems) == before && strings.TrimSpace(s) == "" {
		f.fail(key, "must not be blank")
	}
	return s
}

func (f *fields) optionalLabel(key string) string {
	if !f.has(key) {
		return ""
	}
	return f.label(key, math.MaxInt)
}

// texts reads an optional string or list of strings, none of them blank.
func (f *fields) texts(key string) []string {
	v, ok := f.get(key)
	if !ok {
		return nil
	}
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	texts := make([]string, 0, len(items))
	for i, item := range items {
		at := key
		if isList {
			at = index(key, i)
		}
		switch s, ok := item.(string); {
		case !ok:
			f.fail(at, "must be a string, not %s", typeOf(item))
		case strings.TrimSpace(s) == "":
			f.fail(at, "must not be blank")
		default:
			texts = append(texts, s)
		}
	}
	return texts
}

// requiredTexts is texts for a key that must be present and hold something.
func (f *fields) requiredTexts(key string) []string {
	f.require(key)
	v, _ := f.get(key)
	if items, ok := v.([]any); ok && len(items) == 0 {
		f.fail(key, "must not be empty")
	}
	return f.texts(key)
}

// list reads a required array.
func (f *fields) list(key string) ([]any, bool) {
	if !f.require(key) {
		return nil, false
	}
	v, _ := f.get(key)
	items, ok := v.([]any)
	if !ok {
		f.fail(key, "must be an array, not %s", typeOf(v))
	}
	return items, ok
}

// requiredList reads a required array that is not empty.
func (f *fields) requiredList(key string) []any {
	items, ok := f.list(key)
	if ok && len(items) == 0 {
		f.fail(key, "must not be empty")
	}
	return items
}

// amount reads an optional finite number that is not negative.
func (f *fields) amount(key string) *float64 {
	v, ok := f.get(key)
	if !ok {
		return nil
	}
	number, _ := v.(json.Number)
	n, err := number.Float64()
	if err != nil || n < 0 {
		f.fail(key, "must be a number, 0 or more, not %s", preview(v))
		return nil
	}
	return &n
}

// count reads an optional whole number that is not negative.
func (f *fields) count(key string) *int {
	n := f.amount(key)
	if n == nil {
		return nil
	}
	if *n != math.Trunc(*n) || *n > maxCount {
		f.fail(key, "must be a whole number up to %d, not %s", maxCount, jsjson.FormatNumber(*n))
		return nil
	}
	return new(int(*n))
}

// choice reads an optional string that must be one of options.
func (f *fields) choice(key string, options ...string) string {
	s, ok := f.text(key)
	if ok && !slices.Contains(options, s) {
		f.fail(key, "%q is unknown%s", s, hintOrList(s, options))
		return ""
	}
	return s
}

// typeOf names a value's type, with its article.
func typeOf(v any) string { return schema.WithArticle(jsjson.TypeName(v)) }
