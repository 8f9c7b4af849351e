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
	{aiSDK, "A Vercel AI SDK result, or its `steps`", isSteps, newStepsReader},
	messages(aiSDK, "The `response.messages` of such a result"),
	messages(openAIChat, "A message list, bare or under `messages`; a chat completion; `{request, response}`"),
	messages(openAIResponses, "A response object, or a list of items, bare or under `input`"),
	messages(anthropic, "A Messages response, or a message list, bare or under `messages`"),
	messages(gemini, "A list of contents, bare or under `contents` or `history`; a response; `{request, response}`"),
	messages(langChain, "LangChain's messages in any of its JSON forms, bare or under `messages` as in a LangGraph result"),
	messages(openAIAgents, "The `history` of an OpenAI Agents result, or `to_input_list()`"),
	{Name: ownReport, Reads: "A report from `--report json=FILE`: each of its runs"},
	{Name: ownRecording, Reads: "A recording from `--model record`: each of its takes"},
}

// Message lists share one reader because a list can look like any of them until
// its first call, and a wrong guess would hide calls.
func messages(name, reads string) Format {
	return Format{name, reads, isConversation, newConversationReader}
}

const (
	openAIChat      = "openai-chat"
	openAIResponses = "openai-responses"
	anthropic       = "anthropic"
	gemini          = "gemini"
	aiSDK           = "ai-sdk"
	langChain       = "langchain"
	openAIAgents    = "openai-agents"
)

// spelledAs gives, for each format of messages, the one that its messages are read as.
var spelledAs = map[string]string{
	openAIChat: openAIChat, openAIResponses: openAIResponses, anthropic: anthropic, gemini: gemini, aiSDK: aiSDK,
	langChain: openAIChat, openAIAgents: openAIResponses,
}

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
	i := slices.IndexFunc(Formats, func(f Format) bool { return d.rec.opts.allows(f.Name) && f.claims != nil && f.claims(record) })
	switch d.preamble = append(d.preamble, record); {
	case i < 0 && looksLike(record) != "":
		return fmt.Errorf("it is not in the format %s; it looks like %s", d.rec.opts.Format, looksLike(record))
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
