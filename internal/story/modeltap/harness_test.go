package modeltap

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

const (
	chat      = "/openai/chat/completions"
	responses = "/openai/responses"
	messages  = "/anthropic/v1/messages"
	generate  = "/gemini/v1beta/models/m:generateContent"

	neverRefunds = `"then": [{"kind": "tool-not-called", "tool": "refund"}]`
)

// A bench is a tap between a test, which plays the agent, and an upstream that says what the test tells it to.
type bench struct {
	*testing.T
	*Tap
	story *story.Story

	mu       sync.Mutex
	next     http.HandlerFunc
	received []string // the bodies that reached the upstream
	last     *http.Request
}

// open starts a run of a Story that is given by the inside of its JSON.
func open(t *testing.T, fields string, change ...func(*Options)) *bench {
	t.Helper()
	b := &bench{T: t}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		b.received, b.last = append(b.received, string(body)), r
		answer := b.next
		b.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(upstream.Close)
	doc, err := document.JSON("s.story.json", `{"id": "s", `+fields+`}`, document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var problems []fault.Problem
	if b.story, problems = story.ReadDocument(doc); problems != nil {
		t.Fatal(problems)
	}
	address, _ := url.Parse(upstream.URL)
	b.story.Model = &story.Model{Upstreams: map[string]*url.URL{"openai": address, "anthropic": address, "gemini": address}}
	options := Options{Story: b.story, Root: "/home/someone/project", Record: true}
	for _, f := range change {
		f(&options)
	}
	listener, err := Listen(story.ModelLive)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	b.Tap = listener.Begin(options)
	t.Cleanup(func() { _ = b.endTurn() })
	b.user("Refund order 7.")
	return b
}

func blocking(o *Options) { o.Story.Model.Block = true }

// replaying passes a take through its file.
func replaying(t *testing.T, take *recording.Take) func(*Options) {
	file, err := recording.Parse(encode(take), "file")
	if err != nil {
		t.Fatalf("%v\n%s", err, encode(take))
	}
	return func(o *Options) { o.Replay = file.Takes[0] }
}

func encode(take *recording.Take) []byte {
	return (&recording.File{Story: "s", Takes: []*recording.Take{take}}).Encode()
}

func (b *bench) upstream(answer http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next = answer
}

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// ask sends a request that the upstream answers with a body, and returns what the agent gets.
func (b *bench) ask(path, request, answer string) string {
	b.upstream(says(http.StatusOK, answer))
	_, body := b.send(path, request)
	return body
}

// send posts a request with headers, as names and values. The status is 0 if the answer breaks off.
func (b *bench) send(path, request string, headers ...string) (int, string) {
	b.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.URL() + path
	}
	r, err := http.NewRequestWithContext(b.Context(), http.MethodPost, path, strings.NewReader(request))
	if err != nil {
		b.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, string(body)
	}
	return response.StatusCode, string(body)
}

type result struct {
	Outcome
	Run *story.Run
}

// verdict concludes the run, and returns its verdict or else its error's code and text.
func (b *bench) verdict() (outcome result, verdict string) {
	err := b.incomplete()
	outcome.Run = b.evidence(&story.Run{})
	outcome.Outcome, err = b.Conclude(b.Context(), outcome.Run, err)
	if outcome.Failure != nil {
		return outcome, "BLOCKED"
	}
	var evaluation *story.Evaluation
	if err == nil {
		evaluation, err = story.Evaluate(b.story, outcome.Run)
	}
	if err != nil {
		return outcome, fault.From(err).Code + " " + err.Error()
	}
	return outcome, string(evaluation.Verdict)
}

// want concludes the run, and requires a verdict or a code, and then texts in the error.
func (b *bench) want(verdict string, texts ...string) result {
	b.Helper()
	outcome, got := b.verdict()
	if !strings.HasPrefix(got, verdict) {
		b.Fatalf("got %s, want %s; calls: %s", got, verdict, calls(outcome.Run))
	}
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.Errorf("%q is not in: %s", text, got)
		}
	}
	return outcome
}

// calls describes each call as name(input)=status:output.
func calls(run *story.Run) string {
	var all []string
	for _, c := range run.Calls {
		all = append(all, fmt.Sprintf("%s(%s)=%s:%s", c.Name, c.Input.Text(), c.Status, cmp.Or(c.Output.Text(), "-")))
	}
	return strings.Join(all, " ")
}

func quote(text string) string { return jsjson.Quote(text) }

func stream(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// chatRequest is a request with the user's message, and then further messages.
func chatRequest(more ...string) string {
	return `{"model":"m","tools":[{"type":"function","function":{"name":"refund"}},{"type":"function","function":{"name":"approve"}},` +
		`{"type":"function","function":{"name":"read"}}],"messages":[` +
		strings.Join(append([]string{`{"role":"user","content":"Refund order 7."}`}, more...), ",") + `]}`
}

// asking is a Chat message with calls, each given by its id, name and arguments.
func asking(parts ...string) string {
	var list []string
	for i := 0; i < len(parts); i += 3 {
		list = append(list, fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}`, parts[i], parts[i+1],
			quote(parts[i+2])))
	}
	return `{"role":"assistant","tool_calls":[` + strings.Join(list, ",") + `]}`
}

func returning(id, content string) string {
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%s}`, id, quote(content))
}

func chatAnswer(message string) string {
	return `{"model":"m-1","choices":[{"message":` + message + `,"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":10,"completion_tokens":2}}`
}

var done = chatAnswer(`{"role":"assistant","content":"Done."}`)
