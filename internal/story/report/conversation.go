package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// Conversation places a run's messages among its calls. Element i holds the messages that came
// before call i, and the last element those after every call. Messages with no text are left out.
func Conversation(run *story.Run) [][]story.Message {
	before := make([][]story.Message, len(run.Calls)+1)
	position := make(map[string]int, len(run.Calls))
	for i, call := range slices.Backward(run.Calls) {
		position[call.ID] = i
	}
	next := 0 // the first call that no earlier message has asked for
	for _, m := range run.Messages {
		for m.At > 0 && next < len(run.Calls) && run.Calls[next].Start > 0 && run.Calls[next].Start < m.At {
			next++
		}
		at := next
		for n, id := range m.CallIDs {
			if i, ok := position[id]; ok {
				if next = max(next, i+1); n == 0 {
					at = max(at, i)
				}
			}
		}
		if strings.TrimSpace(m.Text) != "" {
			before[at] = append(before[at], m)
		}
	}
	return before
}

// Closing returns the messages after the last call. It leaves out the final response, which is shown separately.
func Closing(run *story.Run, conversation [][]story.Message) []story.Message {
	closing := conversation[len(conversation)-1]
	n := len(closing) - 1
	if n >= 0 && run.FinalResponse != nil && closing[n].Role == story.RoleAssistant && closing[n].Text == *run.FinalResponse {
		return closing[:n]
	}
	return closing
}

// Speaker names who wrote a message.
func Speaker(m story.Message) string {
	switch {
	case m.Role == story.RoleUser:
		return "User"
	case m.Delegated:
		return "Subagent"
	}
	return "Agent"
}

// Unquoted returns a value as compact JSON. Many tools return an object or an array encoded in a string, and the
// backslashes make that hard to read. For such a string, Unquoted returns the JSON inside it and sets wasText.
func Unquoted(v story.Value) (text string, wasText bool) {
	value, _ := v.JSON()
	inner, _ := story.ParseText(value)
	switch inner.(type) {
	case *jsjson.Object, []any:
		return story.Known(inner).Text(), true
	}
	return v.Text(), false
}

// Altered returns one line that describes a change to the state: the path, the old value and the new value.
func Altered(c story.Change) string {
	const maxValue = 200
	return c.Path + ": " + bound.Clip(cmp.Or(c.Before.Text(), "(absent)"), maxValue) + " → " + bound.Clip(c.After.Text(), maxValue)
}

// outcomeOf returns a result in one string: the error's message, or else the output.
func outcomeOf(r story.Result) string {
	output, _ := Unquoted(r.Output)
	switch {
	case r.Status == story.StatusError && r.Error != nil:
		return r.Error.Message
	case r.Status == story.StatusError:
		return cmp.Or(output, "failed")
	case r.Status == story.StatusUnknown:
		return cmp.Or(output, "no result")
	}
	return output
}
