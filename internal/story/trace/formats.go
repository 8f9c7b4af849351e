package trace

import (
	"fmt"
	"slices"
	"strings"
)

// A Format is one way of writing a run down as a series of JSON objects.
type Format struct {
	Name  string
	Reads string // in Markdown, for the manual

	claims func(record object) bool
	open   func(*recorder) reader
}

// A reader takes a trace's records in order, then checks that the run is whole.
type reader interface {
	read(record object) error
	finish() error
}

// Formats are tried in order, and the first that claims a record reads the trace.
var Formats = []Format{
	{"evidence", "Ethogram's external evidence, alone or as `{decision, finalResponse, evidence}`", isEvidence, newEvidenceReader},
	{"otlp", "OTLP JSON with GenAI, Google ADK, AI SDK or OpenInference spans", isOTLP, newOTLPReader},
	{"jaeger", "Jaeger's JSON, with the same spans", isJaeger, newJaegerReader},
	{"atif", "An ATIF trajectory", isATIF, newATIFReader},
	{"codex-rollout", "Codex's session files, `~/.codex/sessions/**/rollout-*.jsonl`", isRollout, newRolloutReader},
	{"codex", "`codex exec --json`", isCodex, newCodexReader},
	{"claude-code", "`--output-format stream-json`, and session transcripts", isClaudeCode, newClaudeCodeReader},
	{"gemini", "A list of contents, bare or under `contents` or `history`; a response; `{request, response}`", isGemini, newGeminiReader},
	{aiSDK, "A Vercel AI SDK result, or its `steps`", isSteps, newStepsReader},
	{aiSDK, "The `response.messages` of such a result", isConversation, newConversationReader},
	{openAIChat, "A message list, bare or under `messages`; a chat completion; `{request, response}`", isConversation, newConversationReader},
	{openAIResponses, "A response object, or a list of items, bare or under `input`", isConversation, newConversationReader},
	{anthropic, "A Messages response, or a message list, bare or under `messages`", isConversation, newConversationReader},
	{langChain, "LangChain's messages in any of its JSON forms, bare or under `messages` as in a LangGraph result", isConversation, newConversationReader},
	{openAIAgents, "The `history` of an OpenAI Agents result, or `to_input_list()`", isConversation, newConversationReader},
	{Name: "report", Reads: "A report from `--report json=FILE`: each of its runs"},
}

// ownFormats are the Formats that are known by a file's first bytes.
var ownFormats = []struct {
	name   string
	claims func(data []byte) bool
	read   func(data []byte, opts Options) ([]Part, error)
}{{"report", isReport, readReport}}

// Message lists share one reader because a list can look like any of them until
// its first call, and a wrong guess would hide calls.
const (
	openAIChat      = "openai-chat"
	openAIResponses = "openai-responses"
	anthropic       = "anthropic"
	aiSDK           = "ai-sdk"
	langChain       = "langchain"
	openAIAgents    = "openai-agents"
)

var messageFormats = []string{openAIChat, openAIResponses, anthropic, aiSDK, langChain, openAIAgents}

// spelledAs gives the format that each framework's messages are translated to.
var spelledAs = map[string]string{langChain: openAIChat, openAIAgents: openAIResponses}

// FormatNames returns the names that [Options] accepts.
func FormatNames() []string { return namesOf(func(Format) bool { return true }) }

// looksLike names the formats that claim a record.
func looksLike(record object) string {
	return strings.Join(namesOf(func(f Format) bool { return f.claims != nil && f.claims(record) }), " or ")
}

func namesOf(wanted func(Format) bool) []string {
	var names []string
	for _, f := range Formats {
		if wanted(f) {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// maxPreamble is how many records may come before one that shows the format.
const maxPreamble = 1000

// A detector passes records to the reader of the first format that claims one.
type detector struct {
	rec      *recorder
	format   *Format
	reader   reader
	preamble []object
}

func (d *detector) read(record object) error {
	if d.format != nil {
		if !d.format.claims(record) && looksLike(record) != "" {
			return fmt.Errorf("this record is in another format (%s) than those before it", looksLike(record))
		}
		return d.reader.read(record)
	}
	want := d.rec.opts.Format
	i := slices.IndexFunc(Formats, func(f Format) bool { return (want == "" || want == f.Name) && f.claims != nil && f.claims(record) })
	switch d.preamble = append(d.preamble, record); {
	case i < 0 && looksLike(record) != "":
		return fmt.Errorf("it is not in the format %s; it looks like %s", want, looksLike(record))
	case i < 0 && (text(record, "type") == "" || len(d.preamble) > maxPreamble):
		return errUnknown
	case i < 0:
		return nil
	}
	d.format, d.reader = &Formats[i], Formats[i].open(d.rec)
	for _, record := range d.preamble {
		if err := d.reader.read(record); err != nil {
			return err
		}
	}
	return nil
}

func (d *detector) finish() error {
	switch {
	case d.preamble == nil:
		return errEmpty
	case d.format == nil:
		return errUnknown
	}
	return d.reader.finish()
}
