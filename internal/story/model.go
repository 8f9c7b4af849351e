package story

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// The error codes of recordings.
const (
	CodeRecordingMismatch = "RECORDING_MISMATCH"
	CodeRecordingMissing  = "RECORDING_MISSING"
	CodeInvalidRecording  = "INVALID_RECORDING"
)

// A ModelMode says where the model tap gets its answers. It is a [flag.Value].
type ModelMode string

// The modes. The zero ModelMode leaves the choice to the configuration.
const (
	ModelLive   ModelMode = "live"   // from the upstream
	ModelRecord ModelMode = "record" // from the upstream, and they are kept
	ModelReplay ModelMode = "replay" // from the Story's recording
)

// ModelModes lists them all.
var ModelModes = []ModelMode{ModelLive, ModelRecord, ModelReplay}

func (m ModelMode) String() string { return string(m) }

// Type names the values in a command's help.
func (ModelMode) Type() string { return "live|record|replay" }

// Set accepts the name of a mode.
func (m *ModelMode) Set(name string) error {
	if !slices.Contains(ModelModes, ModelMode(name)) {
		return fmt.Errorf("%q is not a mode; use live, record or replay", name)
	}
	*m = ModelMode(name)
	return nil
}

// A Model puts the model tap between an agent and its model.
type Model struct {
	Upstreams map[string]*url.URL // by API: openai, anthropic or gemini
	Mode      ModelMode
	Block     bool
	Ignore    []*regexp.Regexp // text that may differ between a request and its recording
	Raw       *jsjson.Object   // as authored
}

// A Replay says which recording answered in the model's place.
type Replay struct {
	Recording string `json:"recording"` // root-relative, with forward slashes
	Take      int    `json:"take"`      // counted from 1
}

// An Injection shows the model a result in place of the one that a tool gave.
type Injection struct {
	Tool   string
	Args   any // nil is any input
	Result any
	Error  string         // unless empty, the model is told that the call failed
	Raw    *jsjson.Object // as authored
}

// Covers reports whether the injection is for a call.
func (in Injection) Covers(call *Call) bool {
	args, _ := call.arguments()
	return named([]string{in.Tool}, call.Name).truth == yes && (in.Args == nil || Contains(args, in.Args))
}

func readInjection(r reader, _ any) Injection {
	if r.has("result") == r.has("error") {
		r.fail("", "needs either result or error")
	}
	return Injection{Tool: r.text("tool"), Args: r.value("args"), Result: r.value("result"), Error: r.text("error"), Raw: r.object}
}
