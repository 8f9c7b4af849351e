// Package wire reads what agents and models send each other, in four formats: OpenAI Chat,
// OpenAI Responses, Anthropic Messages and Gemini. It does no I/O.
//
// The trace readers use its readers of single calls, results and token counts, so that a run means the
// same whether it was tapped or logged.
//
// Each reader has a list of the parts that never hold a call. It reports any other unknown part in [Answer.Unknown].
package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

// A Format is one way of talking to a model.
type Format struct {
	Name string

	endpoint *regexp.Regexp
	request  func(r *Request, body object)
	plain    func(a *Answer, body object) error
	stream   func(a *Answer, events []object) (whole bool, err error)
}

var formats = []*Format{
	{"OpenAI Chat", regexp.MustCompile(`/chat/completions$`), chatRequest, chatAnswer, chatStream},
	{"OpenAI Responses", regexp.MustCompile(`/responses$`), responsesRequest, responsesAnswer, responsesStream},
	{"Anthropic Messages", regexp.MustCompile(`^(/v1)?/messages$`), anthropicRequest, anthropicAnswer, anthropicStream},
	{"Gemini", regexp.MustCompile(`:(generateContent|streamGenerateContent)$`), geminiRequest, geminiAnswer, geminiStream},
}

// FormatOf returns the format of an endpoint, or nil if the endpoint is not one that is read.
func FormatOf(method, path string) *Format {
	for _, f := range formats {
		if method == http.MethodPost && f.endpoint.MatchString(strings.TrimSuffix(path, "/")) {
			return f
		}
	}
	return nil
}

var harmlessEndpoint = lazy.Regexp(
	`^GET .*/models(/[^:]*)?$` +
		`|/(embeddings|moderations|count_tokens|input_tokens|responses/compact|conversations|api/hello|traces/ingest)$` +
		`|/(audio|images|files|uploads|vector_stores)(/|$)|:(countTokens|embedContent|batchEmbedContents)$`)

// Harmless reports whether an endpoint that has no format is known to return no calls.
func Harmless(method, path string) bool {
	return method == http.MethodHead || method == http.MethodDelete ||
		harmlessEndpoint().MatchString(method+" "+strings.TrimSuffix(path, "/"))
}

// MaySpendTokens reports whether a model may write text behind an endpoint that has no format.
func MaySpendTokens(method, path string) bool {
	return !Harmless(method, path) || strings.HasSuffix(path, "/responses/compact")
}

// A Request is what an agent told its model.
type Request struct {
	Model   string
	Tools   []Tool
	Results []Result
	// Latest identifies the newest user message or result. A retry has the same Latest, even in another format.
	Latest string
	// Unseen names the offered tools that the provider runs without showing their calls.
	Unseen []string
	// Hosted names the offered tools that the provider runs, and whose calls its answer shows. "*" is any tool.
	Hosted []string

	asked map[string][]Call // the calls in the history that have no result yet, by id
}

// A Tool is one that the model was offered.
type Tool struct {
	Name   string
	Schema any
}

// An Answer is what a model said.
type Answer struct {
	Calls   []Call
	Results []Result // of tools that the provider ran
	// Alternatives are the calls that only some of the answer's choices ask for. The agent picks one choice.
	Alternatives []Call
	// Copies is the number of choices after the first. Each of them asks for all of Calls again.
	Copies int

	Text, Model, Finish string
	Usage               story.Usage

	// Failure, if set, says why the answer is not whole. Calls then holds the calls that the answer had begun.
	Failure string
	// Unknown, unless empty, describes a part that may hold calls in a form that is not known.
	Unknown string
	// Scripted names the tools that a script may call besides Calls; "*" is any tool.
	Scripted []string
}

// CutShort is the Failure of a stream that lacks its end.
const CutShort = "its answer was cut short"

// ReadRequest reads a request's body.
func (f *Format) ReadRequest(body Body) (*Request, error) {
	o := asObject(body.JSON)
	if o == nil {
		return nil, errors.New("it is not a JSON object")
	}
	r := &Request{Model: o.Text("model"), asked: map[string][]Call{}}
	f.request(r, o)
	r.asked = nil
	return r, nil
}

// ReadAnswer reads the body of a response whose status was a success.
func (f *Format) ReadAnswer(body Body) (*Answer, error) {
	a := &Answer{}
	var err error
	if o := asObject(body.JSON); o == nil {
		err = f.readStream(a, body)
	} else if err = f.plain(a, o); a.failed(o) {
		err = nil // an error need not have the form of an answer, but it may hold calls
	}
	for _, call := range slices.Concat(a.Calls, a.Alternatives) {
		if call.Name == "" && a.Failure == "" {
			err = errors.New("one of its calls names no tool")
		}
	}
	return a, err
}

func (f *Format) readStream(a *Answer, body Body) error {
	items, _ := body.JSON.([]any) // Gemini's stream is a JSON array unless events are asked for
	done := false
	for i, event := range body.Events {
		switch {
		case event.JSON != nil:
			items = append(items, event.JSON)
		case event.Text == "[DONE]":
			done = true
		case event.Text != "" && i < len(body.Events)-1: // the last may have been cut
			return fmt.Errorf("event %d is not JSON", i+1)
		case event.Text != "":
			a.Failure = CutShort
		}
	}
	if len(items) == 0 && a.Failure == "" {
		return errors.New("it is neither a JSON object nor a stream of them")
	}
	var events []object
	for _, item := range items {
		if asObject(item) == nil {
			return errors.New("one of its events is not a JSON object")
		}
		if !a.failed(asObject(item)) {
			events = append(events, asObject(item))
		}
	}
	whole, err := f.stream(a, events)
	if !whole && (!done || f != formats[0]) { // only in Chat is [DONE] the end
		a.Failure = cmp.Or(a.Failure, CutShort)
	}
	return err
}

// failed reports whether o is an error that the provider sent in an answer's body. If so, it sets Failure.
func (a *Answer) failed(o object) bool {
	if o.Child("error").Len() == 0 && o.Text("error") == "" && o.Text("type") != "error" {
		return false
	}
	a.Failure = "it answered with an error: " + ErrorText(Body{JSON: o})
	return true
}

// ErrorText returns the message in the body of an error.
func ErrorText(body Body) string {
	o := asObject(body.JSON)
	return fmt.Sprintf("%.300s", cmp.Or(o.Child("error").Text("message"), o.Text("error"), o.Text("message"), string(body.Bytes())))
}

// unknown notes a part of an answer that is not known to be harmless.
// It ignores plain text, a number and an empty value, because they cannot hold a call.
func (a *Answer) unknown(what, name string, v any) {
	items, _ := v.([]any)
	if said, _ := v.(string); len(items) > 0 || asObject(v).Len() > 0 || strings.Contains(said, "{") {
		a.Unknown = cmp.Or(a.Unknown, fmt.Sprintf("%s %.100q", what, name))
	}
}

// choose takes the calls of each of an answer's choices. A call that every choice asks for is certain, and counts once.
// The other calls are alternatives.
func (a *Answer) choose(choices [][]Call) {
	if len(choices) == 0 {
		return
	}
	others := choices[1:]
	a.Copies = len(others)
	for _, call := range choices[0] {
		same := func(c Call) bool { return c.Name == call.Name && c.Input.Text() == call.Input.Text() }
		if slices.ContainsFunc(others, func(calls []Call) bool { return !slices.ContainsFunc(calls, same) }) {
			a.Alternatives = append(a.Alternatives, call)
			continue
		}
		a.Calls = append(a.Calls, call)
		for i, calls := range others {
			at := slices.IndexFunc(calls, same)
			others[i] = slices.Delete(calls, at, at+1)
		}
	}
	a.Alternatives = append(a.Alternatives, slices.Concat(others...)...)
}

// spoke notes an earlier answer in the history, with the calls that it asked for.
func (r *Request) spoke(calls ...Call) {
	for i := len(r.Results) - 1; i >= 0 && r.Results[i].Fresh; i-- {
		r.Results[i].Fresh = false
	}
	for _, call := range calls {
		r.asked[call.ID] = append(r.asked[call.ID], call)
	}
}

// result notes a result in the history. Some servers give all calls the same id, so results are paired with calls in order.
func (r *Request) result(result Result) {
	if id := result.ID; id != "" && len(r.asked[id]) > 0 {
		result.Call, r.asked[id] = r.asked[id][0], r.asked[id][1:]
	}
	result.Fresh = true
	r.Results, r.Latest = append(r.Results, result), "result of "+result.ID+result.Name
}

// heard notes a user message, which is text or a list of parts.
func (r *Request) heard(content any) {
	said, _ := content.(string)
	parts, _ := content.([]any)
	for _, part := range parts {
		said = cmp.Or(asObject(part).Text("text"), said)
	}
	r.Latest = cmp.Or(said, r.Latest)
}

// injected returns the text that stands for an injection's result.
func injected(in story.Injection) string {
	if said, ok := in.Result.(string); ok || in.Error != "" {
		return cmp.Or(in.Error, said)
	}
	return story.Known(in.Result).Text()
}

// replaceText returns the Replace of a result that is the text at a key.
func replaceText(o object, key string) func(story.Injection) {
	return func(in story.Injection) { o.Set(key, injected(in)) }
}

type object = *jsjson.Object

func asObject(v any) object { return jsjson.As[object](v) }

func isList(o object, key string) bool {
	_, ok := o.First(key).([]any)
	return ok
}

// position returns an index as text, or "" if there is none.
func position(o object, key string) string { return string(jsjson.Field[json.Number](o, key)) }

func value(o object, key string) story.Value {
	if v, ok := o.Get(key); ok {
		return story.Known(v)
	}
	return story.Value{}
}
