package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

// What is not understood is a gap. Each reader lists the kinds and the keys that
// it reads or knows to be harmless, and hands everything else to this file.

// words is a set of names.
type words map[string]bool

func wordsOf(text string) words {
	set := words{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// unknownKind notes a record, a block or an operation whose kind is in no list.
func (r *recorder) unknownKind(what, kind string) {
	r.gap(story.GapUnread, fmt.Sprintf("%s of the kind %.100q is not understood", what, kind))
}

// unknownKeys notes each key of o, other than those known, that could hold a call which has not been read.
func (r *recorder) unknownKeys(o object, known words) {
	for key, value := range o.All() {
		if !known[key] && r.holdsCall(key, value) {
			r.gap(story.GapUnread, fmt.Sprintf("the key %.100q holds calls that are not read", key))
		}
	}
}

// unknownLists notes each list of objects in o, other than those known. In a model's message or an export of spans, any may hold calls.
func (r *recorder) unknownLists(o object, known words) {
	for key, value := range o.All() {
		if items := asList(value); !known[key] && len(items) > 0 && (asObject(items[0]) != nil || asList(items[0]) != nil) {
			r.unknownKind("a list", key)
		}
	}
}

// callWord matches how a call is named in keys, types and reasons for stopping.
var callWord = lazy.Regexp(`(?i)(tool|function)s?[-_]?(call|use|invocation)|_call$|^tool-`)

// inputKeys are the names under which logs put a call's input.
var inputKeys = []string{"arguments", "args", "kwargs", "input", "params", "tool_input", "toolInput", "tool_args"}

// holdsCall reports whether v, the value of key, has anything in it with the name or the shape of a call.
// A value does not count if it only repeats calls that have been read, or if all its keys are their ids.
func (r *recorder) holdsCall(key string, v any) bool {
	switch v := decoded(v).(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool {
			said := asText(item)
			return r.holdsCall(key, item) || asObject(item) == nil && callWord().MatchString(key) && !r.ids[said] && r.counts[said] == 0
		})
	case object:
		refers := v.Text("tool_call_id", "toolCallId", "tool_use_id", "call_id", "callId")
		if r.ids[refers] || r.ids[v.Text("id")] || !slices.ContainsFunc(v.Keys(), func(id string) bool { return !r.ids[id] }) {
			return false
		}
		return refers != "" || !isEmpty(v) && callWord().MatchString(key) || callWord().MatchString(v.Text("type")) ||
			v.Text("name", "tool", "toolName", "tool_name") != "" && v.Has(inputKeys...) ||
			slices.ContainsFunc(v.Keys(), func(key string) bool { return r.holdsCall(key, v.First(key)) })
	}
	return false
}
