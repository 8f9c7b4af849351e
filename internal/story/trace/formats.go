package trace

import (
	"cmp"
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
	read(record object)
	finish()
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

// spelledAs maps each format of messages to the format that it is read as. LangChain's messages are read as chat messages.
var spelledAs = map[string]string{
	openAIChat: openAIChat, openAIResponses: openAIResponses, anthropic: anthropic, gemini: gemini, aiSDK: aiSDK,
	langChain: openAIChat, openAIAgents: openAIResponses,
}

// FormatNames returns the names that [Options] accepts.
func FormatNames() []string { return namesOf(func(Format) bool { return true }) }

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
	*recorder
	format  *Format
	reader  reader
	waiting []object // records that no reader has been given yet
}

func (d *detector) read(record object) error {
	claims := func(f Format) bool { return f.claims != nil && f.claims(record) }
	if d.waiting = append(d.waiting, record); d.format == nil || !claims(*d.format) {
		i := slices.IndexFunc(Formats, func(f Format) bool { return d.opts.allows(f.Name) && claims(f) })
		switch {
		case d.format == nil && i >= 0:
			d.format, d.reader = &Formats[i], Formats[i].open(d.recorder)
		case slices.ContainsFunc(Formats, claims) && d.format != nil:
			return fmt.Errorf("this record is in another format (%s) than those before it", strings.Join(namesOf(claims), " or "))
		case slices.ContainsFunc(Formats, claims):
			return fmt.Errorf("it is not in the format %s; it looks like %s", d.opts.Format, strings.Join(namesOf(claims), " or "))
		case d.format == nil && (record.Text("type") == "" || len(d.waiting) > maxPreamble):
			return errUnknown
		}
	}
	for ; d.reader != nil && d.err == nil && len(d.waiting) > 0; d.waiting = d.waiting[1:] {
		d.reader.read(d.waiting[0])
	}
	return d.err
}

// finish returns the runs. It finishes the reader even after a fault, because the calls so far may already fail a Story.
func (d *detector) finish() []Part {
	stopped := d.err
	switch d.err = nil; {
	case d.reader != nil:
		d.reader.finish()
	case d.waiting == nil:
		d.fail(errEmpty)
	default:
		d.fail(errUnknown)
	}
	if d.err = cmp.Or(stopped, d.err); d.err == nil && d.parts != nil {
		return d.parts
	}
	return []Part{d.part("")}
}
