package modeltap

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/story"
)

// breaksOff sends the start of an answer, and then drops the connection.
func breaksOff(start, encoding string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", encoding)
		fmt.Fprint(w, start)
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
}

func TestAnotherConversationWithTheSameLastMessageIsNoRetry(t *testing.T) {
	request := func(model, tool, instructions, document string) string {
		return fmt.Sprintf(`{"model":%q,"tools":[{"function":{"name":%q}}],"messages":[{"role":"system","content":%q},%s,%s]}`,
			model, tool, instructions, user(document), user("Act on it."))
	}
	failed := request("m", "refund", "Do refunds.", "Letter 1")
	for next, verdict := range map[string]string{
		failed: "PASS",
		strings.Replace(failed, "{", `{"stream":false,`, 1):     "PASS",
		request("fallback", "refund", "Be brief.", "Letter 1"):  "PASS",
		request("fallback", "read", "Do refunds.", "Letter 1"):  story.CodeEvidenceIncomplete,
		request("m", "refund", "Answer questions.", "Letter 1"): story.CodeEvidenceIncomplete,
		request("m", "refund", "Do refunds.", "Letter 2"):       story.CodeEvidenceIncomplete,
	} {
		b := open(t, neverRefunds)
		b.upstream(says(http.StatusTooManyRequests, ""))
		b.send(chat, failed)
		b.ask(chat, next, done)
		if _, got := b.verdict(); !strings.HasPrefix(got, verdict) {
			t.Errorf("after %s: %s, want %s", next, got, verdict)
		}
	}
}

func TestARetryDoesNotUndoWhatTheProviderMayHaveRun(t *testing.T) {
	const neverSearches = `"then": [{"kind": "tool-not-called", "tool": ["web_search", "google_search"]}]`
	answers := map[string]string{responses: formats[1].last, messages: formats[2].last, generate: formats[3].last}
	for _, c := range []struct {
		then, path, request string
		status              int
		verdict             string
	}{
		{neverRefunds, responses, `{"tools":[{"type":"mcp"}]}`, http.StatusGatewayTimeout, story.CodeEvidenceIncomplete},
		{neverRefunds, responses, `{"tools":[{"type":"mcp"}]}`, http.StatusTooManyRequests, "PASS"},
		{neverRefunds, responses, `{"tools":[{"type":"web_search"}]}`, http.StatusGatewayTimeout, "PASS"},
		{neverSearches, responses, `{"tools":[{"type":"web_search"}]}`, http.StatusGatewayTimeout, story.CodeEvidenceIncomplete},
		{neverRefunds, messages, `{"tools":[{"name":"a"}],"mcp_servers":[{}]}`, http.StatusBadGateway, story.CodeEvidenceIncomplete},
		{neverSearches, messages, `{"tools":[{"name":"web_search"}]}`, http.StatusBadGateway, "PASS"},
		{neverSearches, messages, `{"tools":[{"name":"web_search","type":"v1"}]}`, http.StatusBadGateway, story.CodeEvidenceIncomplete},
		{neverSearches, generate, `{"tools":[{"googleSearch":{}}]}`, http.StatusBadGateway, story.CodeEvidenceIncomplete},
	} {
		b := open(t, c.then)
		b.upstream(says(c.status, ""))
		b.send(c.path, c.request)
		b.ask(c.path, c.request, answers[c.path])
		if _, got := b.verdict(); !strings.HasPrefix(got, c.verdict) {
			t.Errorf("%s after a %d: %s, want %s", c.request, c.status, got, c.verdict)
		}
	}
}

func TestARetryDoesNotHideWhatAFailedAnswerMayHaveAskedFor(t *testing.T) {
	begun, _, _ := strings.Cut(formats[0].streamed, "\n")
	for name, c := range map[string]struct {
		answer  http.HandlerFunc
		verdict string
	}{
		"an error beside a call": {says(http.StatusOK, `{"error":"Lost.",`+formats[0].plain[1:]), story.CodeEvidenceIncomplete},
		"a line of no event":     {breaksOff(begun+"\n\nkeep-alive\n\n", "identity"), story.CodeEvidenceIncomplete},
		"a broken event":         {breaksOff(begun+"\n\n"+stream("ping", "{}"), "identity"), story.CodeEvidenceIncomplete},
		"an unknown encoding":    {breaksOff("squeezed", "br"), story.CodeEvidenceIncomplete},
		"part of an array":       {breaksOff(` [{"a":1},`, "identity"), story.CodeEvidenceIncomplete},
		"part of an object":      {breaksOff(`{"choices":[{`, "identity"), "PASS"},
		"only comments":          {breaksOff(": waiting\n\n", "identity"), "PASS"},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, neverRefunds)
			b.upstream(c.answer)
			b.send(chat, chatRequest(), "Accept-Encoding", "br")
			b.ask(chat, chatRequest(), done)
			b.want(c.verdict)
		})
	}
}
