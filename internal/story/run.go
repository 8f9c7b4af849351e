package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// A Run is the evidence of one execution, whatever recorded it. A nil pointer
// or an empty string is a fact that was not recorded; nothing is made up.
type Run struct {
	Decision, FinalResponse *string

	Calls    []Call    // in the order in which they were recorded as starting
	Messages []Message // the conversation in order, as far as the source shows it
	Gaps     []Gap     // what the evidence cannot show
	TurnEnds []TurnEnd // how each turn ended; set only if Ethogram ran the agent
	Checks   []Check   // what the programs of command matchers said

	Provider, Model, FinishReason string
	StartedAt, EndedAt            string
	LatencyMs                     *float64
	Usage                         Usage

	// Offered lists the tools that the model was offered, if the recorder saw the model requests.
	Offered []string
	// Declared holds the arguments that the tools' schemas list, if the recorder saw the schemas.
	Declared Signatures
	// AddedMs is the most by which the recorder itself may have slowed the run.
	AddedMs float64

	original   *Run              // see [Run.Original]
	plainNames map[string]string // see [Run.Memoized]
}

// Memoized returns a copy of the run that caches parsed results and normalized tool names. Use it to judge one run
// by many Stories. The copy must not be changed, or used by two goroutines at once.
func (r *Run) Memoized() *Run {
	run := *r
	run.Calls, run.plainNames = slices.Clone(r.Calls), map[string]string{}
	memos := make([]memo, len(run.Calls))
	for i := range run.Calls {
		run.Calls[i].Output.memo = &memos[i]
	}
	return &run
}

// A memo holds a result once it has been parsed.
type memo struct {
	done   bool
	result any
	known  answer
}

// A Role says who wrote a message.
type Role string

// The roles. Instructions to a subagent, summaries and a harness's own notes are not recorded as messages.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
)

// A Message is what the user said, or one answer of a model.
type Message struct {
	Role    Role
	Text    string
	CallIDs []string // the calls that an answer asked for

	At   int // the time on the counter of [Call.Start], or 0 if not recorded; an answer's calls start then
	Turn int // as [Call.Turn]
	// Delegated marks an answer that the user never saw: a subagent's, or the answer to a side request.
	Delegated bool
}

// Usage counts a run's tokens.
type Usage struct {
	Input, Output, Total, Reasoning *float64

	// Partial says that some model request reported no usage, so the counts are lower bounds.
	Partial bool
}

// Add counts the tokens of other too.
func (u *Usage) Add(other Usage) {
	u.Input, u.Output = Sum(u.Input, other.Input), Sum(u.Output, other.Output)
	u.Total, u.Reasoning = Sum(u.Total, other.Total), Sum(u.Reasoning, other.Reasoning)
	u.Partial = u.Partial || other.Partial
}

// Sum adds two amounts, either of which may not have been recorded.
func Sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// A Status is how a call ended.
type Status string

// The statuses of a call.
const (
	StatusSuccess Status = "success"
	StatusError   Status = "error"
	StatusUnknown Status = "unknown" // no result was recorded, or the result is in doubt
)

// Never is the End of a call that was seen to be still running when the run ended.
const Never = math.MaxInt

// A Call is one use of a tool.
type Call struct {
	ID, Name      string
	Input, Output Value
	Status        Status
	Error         *CallError
	// Injected, unless nil, is what the model was shown in place of the real result above.
	Injected *Result
	// Changes are what the call's stand-in did to the state.
	Changes []Change

	// Start and End give the order of events. The recorder has one counter, which it raises at each message, call
	// start and call finish. The counter begins at 1; 0 means not recorded.
	Start, End int

	StartedAt, EndedAt string // used for ordering only if they parse as times, such as RFC 3339
	DurationMs         *float64
	Step               *int // calls of one step were asked for in one answer

	UserSaid *string // the latest user message before the call
	Turn     int     // the user's turn, counted from 1; 0 if no user message is known before the call
}

// BareName returns the call's name without any mcp__SERVER__ prefix.
func (c *Call) BareName() string {
	if bare, isMCP := bareName(c.Name); isMCP && bare != "" {
		return bare
	}
	return c.Name
}

// Arguments returns the call's input as matchers see it, or false if that is not known.
func (c *Call) Arguments() (any, bool) {
	input, a := c.arguments()
	return input, a.truth == yes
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
	memo       *memo // nil unless the run is [Run.Memoized]
}

// Known is a recorded value.
func Known(v any) Value { return Value{json: v, recorded: true} }

// Unreadable is text that should have been JSON and is not. Reports show it,
// but no matcher can be decided by it.
func Unreadable(text string) Value { return Value{json: text, recorded: true, unreadable: true} }

// Arguments reads a call's input as models write it: a string is JSON text, and an empty one means no arguments.
func Arguments(v any) Value {
	said, isText := v.(string)
	switch {
	case !isText:
		return Known(v)
	case strings.TrimSpace(said) == "":
		return Known(&jsjson.Object{})
	}
	if parsed, ok := ParseText(said); ok {
		return Known(parsed)
	}
	return Unreadable(said)
}

// Text returns the value as compact JSON, or "" if it is missing.
func (v Value) Text() string {
	if !v.recorded {
		return ""
	}
	return compact(v.json)
}

// JSON returns the value, or false if it is missing or cannot be read.
func (v Value) JSON() (any, bool) { return v.json, v.recorded && !v.unreadable }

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

// almostJSON matches the start of data that did not parse, such as truncated JSON or a Python dict. A filter on
// such a result is undecided, because the unreadable part might match.
var almostJSON = lazy.Regexp(`^\s*(\[\s*)?\{\s*["']`)

// result returns the call's output as matchers see it.
func (c *Call) result() (any, answer) {
	m := c.Output.memo
	if m == nil {
		return c.parseResult()
	}
	if !m.done {
		m.result, m.known = c.parseResult()
		m.done = true
	}
	return m.result, m.known
}

// Returned returns the call's output as matchers see it, or false if that is not known.
func (c *Call) Returned() (any, bool) {
	output, a := c.result()
	return output, a.truth == yes
}

func (c *Call) parseResult() (any, answer) {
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
	case almostJSON().MatchString(text):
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
