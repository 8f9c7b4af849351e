package story

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Run is the evidence of one execution, whatever recorded it. A nil pointer
// or an empty string is a fact that was not recorded; nothing is made up.
type Run struct {
	Decision, FinalResponse *string

	Calls []Call // in the order in which they were recorded as starting

	Provider, Model, FinishReason string
	StartedAt, EndedAt            string
	LatencyMs                     *float64
	Usage                         Usage

	// Served, unless nil, lists the only tools whose calls the recorder was sure
	// to see. The absence of a call to any other tool proves nothing.
	Served []string
	// Gap, unless empty, says why calls to any tool may be missing from Calls.
	Gap string
	// Requested lists tools that were asked for more often than Calls shows.
	// The other calls may have been refused, or carried out unseen.
	Requested []string
	// Unordered says that the order of Calls is not that of their starts, which is unknown.
	Unordered bool
	// Unwatched says that the profile had no tools and gave no evidence, so no call could be seen.
	Unwatched bool
	// Declared holds the arguments that the tools' own schemas list, where the recorder saw those.
	Declared Signatures
	// AddedMs is the most by which the recorder itself may have slowed the run.
	AddedMs float64
}

// NoteRequests adds to Requested, given how often another witness saw each tool being asked for.
func (r *Run) NoteRequests(asked map[string]int) {
	if len(asked) == 0 {
		return
	}
	made := map[string]int{}
	for _, c := range r.Calls {
		made[c.Name]++
		if bare, ok := bareName(c.Name); ok {
			made[bare]++
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(asked)) {
		if made[tool] < asked[tool] {
			r.Requested = append(r.Requested, tool)
		}
	}
}

// NoteFailures takes how often another witness saw each tool fail. Where the run
// shows fewer failures, any of that tool's successes may be one of them.
func (r *Run) NoteFailures(failed map[string]int) {
	for tool, unshown := range failed {
		var successes []*Call
		for i := range r.Calls {
			switch c := &r.Calls[i]; {
			case named([]string{tool}, c.Name).truth == no:
			case c.Status == StatusError:
				unshown--
			case c.Status == StatusSuccess:
				successes = append(successes, c)
			}
		}
		if unshown > 0 {
			for _, c := range successes {
				c.Status = StatusUnknown
			}
		}
	}
}

// Usage counts a run's tokens.
type Usage struct {
	Input, Output, Total, Reasoning *float64

	// Partial says that some model turn reported no usage, so the counts are a floor.
	Partial bool
}

// A Status is how a call ended.
type Status string

// The statuses of a call.
const (
	StatusSuccess Status = "success"
	StatusError   Status = "error"
	StatusUnknown Status = "unknown" // no result was recorded
)

// Never is the End of a call that was seen to be still running when the run ended.
const Never = math.MaxInt

// A Call is one use of a tool.
type Call struct {
	ID, Name      string
	Input, Output Value
	Status        Status
	Error         *CallError

	// Start and End are readings of one counter that the recorder raises as
	// calls start and finish. It begins at 1; 0 means not recorded.
	Start, End int

	StartedAt, EndedAt string // RFC 3339, if they are to show order
	DurationMs         *float64
	Step               *int // calls of one step were issued together

	UserSaid *string // the latest user message before the call
}

// Timestamp writes a time as Ethogram's own recorders do: in UTC, to the millisecond.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// A CallError is what a failed call reported.
type CallError struct {
	Name    string `json:"name,omitempty"`
	Message string `json:"message"`
}

// A Value is a JSON value that may be missing from the evidence. The zero Value is missing.
type Value struct {
	json       any
	recorded   bool
	unreadable bool
}

// Known is a recorded value.
func Known(v any) Value { return Value{json: v, recorded: true} }

// Unreadable is text that should have been JSON and is not. Reports show it,
// but no matcher can be decided by it.
func Unreadable(text string) Value { return Value{json: text, recorded: true, unreadable: true} }

// Text returns the value as compact JSON, or "" if it is missing.
func (v Value) Text() string {
	if !v.recorded {
		return ""
	}
	return compact(v.json)
}

// Count returns how many JSON values the value is made of, itself included.
func (v Value) Count() int { return jsjson.CountValues(v.json) }

// arguments returns the call's input as matchers see it. Many frameworks pass
// arguments on as a string of JSON, so such a string is parsed first.
func (c *Call) arguments() (any, answer) {
	input := c.Input
	if startsLikeObject(input.json) && !input.unreadable {
		parsed, ok := ParseText(input.json)
		input.json, input.unreadable = parsed, !ok
	}
	switch {
	case !input.recorded:
		return nil, answer{maybe, "its arguments were not recorded"}
	case input.unreadable:
		return nil, answer{maybe, "its arguments are not valid JSON"}
	}
	return input.json, certain
}

// almostJSON matches the start of data that did not parse: JSON that a recorder
// cut short, or a Python dict. The part that cannot be read may have matched.
var almostJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["']`)

// result returns the call's output as matchers see it.
func (c *Call) result() (any, answer) {
	switch {
	case !c.Output.recorded && c.Status == StatusError:
		return nil, answer{no, "it failed and has no result"}
	case !c.Output.recorded:
		return nil, answer{maybe, "its result was not recorded"}
	case c.Output.unreadable:
		return nil, answer{maybe, "its result cannot be read"}
	}
	if parsed, ok := ParseText(c.Output.json); ok {
		return parsed, certain
	}
	switch text, _ := c.Output.json.(string); {
	case tooManyValues(text):
		return nil, answer{maybe, fmt.Sprintf("its result is JSON of more than %d values", MaxValues)}
	case almostJSON.MatchString(text):
		return nil, answer{maybe, "its result starts as JSON but is cut short or broken"}
	}
	return c.Output.json, certain
}

func (c *Call) hasStatus(want Status) answer {
	switch c.Status {
	case want:
		return certain
	case StatusSuccess:
		return answer{no, "it succeeded"}
	case StatusError:
		return answer{no, "it failed"}
	default:
		if c.Output.recorded {
			return answer{maybe, "the evidence does not show whether it succeeded"}
		}
		return answer{maybe, "no result was recorded for it"}
	}
}
