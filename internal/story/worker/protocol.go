package worker

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on what a worker sends, in bytes.
const (
	maxMessage  = 4 << 20   // one Story, one tool call, or a run's outcome
	maxExchange = 128 << 20 // all of one load or one run
)

// A request goes to the worker as a length and then JSON. node/protocol.ts is the other half.
type request struct {
	Op      string            `json:"op"`
	Modules []*compile.Module `json:"modules"`
	Config  *int              `json:"config,omitempty"`
	Entries []requestEntry    `json:"entries,omitempty"`
	Profile *exportName       `json:"profile,omitempty"`
	Story   *exportName       `json:"story,omitempty"`
	Inline  *jsjson.Object    `json:"inline,omitempty"`
	Reuse   bool              `json:"reuse,omitempty"`

	Turn     int          `json:"turn,omitempty"`
	Prompt   string       `json:"prompt,omitempty"`
	History  []story.Line `json:"history,omitempty"`
	StandIns []standIn    `json:"standIns,omitempty"`
}

type standIn struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema *jsjson.Object `json:"inputSchema"`
}

// A standInAnswer is sent in the middle of a run, to a worker that waits for it.
type standInAnswer struct {
	Result  any    `json:"result"`
	Error   string `json:"error,omitempty"`
	DelayMs int    `json:"delayMs"`
}

type requestEntry struct {
	Module int  `json:"module"`
	Kind   Kind `json:"kind"`
}

type exportName struct {
	Module int    `json:"module"`
	Name   string `json:"name"`
}

func writeFrame(w io.Writer, data []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

// A Value is a value from the project's code, as JSON.
type Value struct {
	JSON json.RawMessage `json:"value"`
	// Unset holds the paths, of keys and indexes, to keys whose value was undefined.
	Unset [][]any `json:"unset"`
	// Problems are the parts that had to be JSON and were not.
	Problems []fault.Problem `json:"problems"`
}

// Parse returns the value as [jsjson.Parse] gives it. undefined becomes nil.
func (v Value) Parse() any {
	parsed, _ := jsjson.Parse(v.JSON) // the syntax was checked with the message; a value nested too deeply becomes nil
	return parsed
}

// A message is one line from the worker. Its type says which fields are set.
type message struct {
	Type string `json:"type"`
	Value

	Entry int    `json:"entry"`
	Name  string `json:"name"`

	Prompt string `json:"prompt"`

	Call    int              `json:"call"`
	StandIn bool             `json:"standIn"` // the worker waits for the answer
	Input   json.RawMessage  `json:"input"`
	Output  json.RawMessage  `json:"output"`
	Error   *story.CallError `json:"error"`
	At      int64            `json:"at"` // Unix milliseconds
	Ms      float64          `json:"ms"`

	Decision      string `json:"decision"`
	FinalResponse string `json:"finalResponse"`
	Evidence      *Value `json:"evidence"`
	Toolless      bool   `json:"toolless"` // the profile declares no tools

	Reusable bool `json:"reusable"`
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage+1)
	return lines
}

// readMessages hands messages to handle until the worker says that it is done. If the
// worker stops short of that, the error is [io.ErrUnexpectedEOF].
func readMessages(lines *bufio.Scanner, handle func(*message) error) (reusable bool, err error) {
	for total, values := 0, 0; lines.Scan(); {
		if total += len(lines.Bytes()); total > maxExchange {
			return false, tooLarge("the project sent more than %s in all", maxExchange)
		}
		if values += jsjson.Count(lines.Bytes()); values > story.MaxValues {
			return false, fault.New(story.CodeProjectPayloadTooLarge, "the project sent more than %d JSON values in all", story.MaxValues)
		}
		var m message
		if jsonv2.Unmarshal(lines.Bytes(), &m, jsjson.AsJavaScript) != nil {
			return false, garbled()
		}
		switch m.Type {
		case "done":
			return m.Reusable, nil
		case "crashed":
			return false, fault.New(story.CodeProjectWorkerExited, "the project's code threw an error that nothing caught").
				WithProblems(m.Problems...)
		case "unsupported":
			return false, tooOld().WithProblems(m.Problems...)
		}
		if err := handle(&m); err != nil {
			return false, err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return false, tooLarge("a Story, a tool's input or output, or a run's outcome is over %s as JSON", maxMessage)
	}
	return false, io.ErrUnexpectedEOF
}

func tooLarge(format string, limit int64) error {
	return fault.New(story.CodeProjectPayloadTooLarge, format, textfile.Size(limit))
}

func garbled() error {
	return fault.New(story.CodeEthogramRuntimeError, "the worker sent a message that cannot be understood").
		WithRemedy("Check that the project's code does not write to file descriptors that it did not open.")
}
