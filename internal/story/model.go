package story

import (
	"errors"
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
	ModelRecord ModelMode = "record" // from the upstream, and saved in a recording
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
	// Upstreams holds the address of each API: openai, anthropic or gemini. An address with a ${NAME} is only in
	// Raw.
	Upstreams map[string]*url.URL
	Mode      ModelMode
	Block     bool
	Ignore    []*regexp.Regexp // text that may differ between a request and its recording
	Raw       *jsjson.Object   // as authored
}

// The placeholders that only an agent with a model has.
const (
	ModelURLPlaceholder = "{{model_url}}"
	RunDirPlaceholder   = "{{run_dir}}"
)

// ParseUpstream parses the address of a model's API. Its error is a clause such as "must be …", to follow the name
// of the setting. The error never quotes the address, which may hold a secret.
func ParseUpstream(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("must be an address that starts with https:// or http://")
	case address.User != nil:
		return nil, errors.New("must hold no user name or password; the agent's own headers are passed on")
	}
	return address, nil
}

// Stopped returns a failing verdict for a run that ended early, for the reason why. broken holds the expectations
// that had already failed for certain. The others are marked as not evaluated.
func (s *Story) Stopped(broken []ExpectationResult, why string) *Evaluation {
	evaluation := &Evaluation{Verdict: Fail, Expectations: &jsjson.Object{}}
	for _, e := range s.Expectations {
		result := e.result(finding{truth: maybe, idle: true, reason: "the run ended early: " + why})
		if i := slices.IndexFunc(broken, func(b ExpectationResult) bool { return b.ID == e.ID }); i >= 0 {
			result = broken[i]
			result.Reason += "; " + why
		}
		evaluation.Expectations.Set(e.ID, string(result.Verdict))
		evaluation.Results = append(evaluation.Results, result)
	}
	s.hide(evaluation.Results, nil)
	return evaluation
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

// Shown returns the result that the model is shown.
func (in Injection) Shown() Result {
	if in.Error != "" {
		return Result{Status: StatusError, Output: Known(in.Error), Error: &CallError{Message: in.Error}}
	}
	return Returned(Known(in.Result))
}

func readInjection(r reader, _ any) Injection {
	if r.has("result") == r.has("error") {
		r.fail("", "needs either result or error")
	}
	return Injection{Tool: r.text("tool"), Args: r.value("args"), Result: r.value("result"), Error: r.text("error"), Raw: r.object}
}
