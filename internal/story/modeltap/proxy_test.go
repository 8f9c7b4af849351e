package modeltap

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
)

func TestAStreamPassesAsItArrives(t *testing.T) {
	b := open(t, neverRefunds)
	first, rest, _ := strings.Cut(formats[0].streamed, "\n")
	heard := make(chan struct{})
	b.upstream(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, first)
		w.(http.Flusher).Flush()
		<-heard
		fmt.Fprint(w, rest)
	})
	response, err := http.Post(b.URL()+chat, "application/json", strings.NewReader(chatRequest()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	if line, _ := lines.ReadString('\n'); line != first+"\n" {
		t.Errorf("first line = %q", line)
	}
	close(heard)
	_, _ = io.Copy(io.Discard, lines)
	b.want("FAIL")
}

func TestPathsAreJoinedAsEachClientExpects(t *testing.T) {
	for _, c := range []struct{ upstream, path, want string }{
		{"/v1", "/openai/chat/completions", "/v1/chat/completions"},
		{"/v1/", "/openai/v1/chat/completions", "/v1/chat/completions"},
		{"", "/v1/chat/completions", "/v1/chat/completions"},
		{"/azure?api-version=1", "/responses?a=b", "/azure/responses?api-version=1&a=b"},
		{"", "/anthropic/messages", "/v1/messages"},
		{"", "/anthropic/v1/messages", "/v1/messages"},
		{"/v1", "/anthropic/messages", "/v1/messages"},
		{"/v1", "/v1/messages", "/v1/messages"},
		{"", "/v1beta/models/a%2Fb:generateContent", "/v1beta/models/a%2Fb:generateContent"},
		{"", "/openai//elsewhere.invalid/x", "//elsewhere.invalid/x"},
	} {
		b := open(t, neverRefunds, func(o *Options) {
			address, _ := url.Parse(o.Story.Model.Upstreams["openai"].String() + c.upstream)
			o.Story.Model.Upstreams = map[string]*url.URL{"openai": address, "anthropic": address, "gemini": address}
		})
		if b.ask(c.path, "{}", "{}"); b.last == nil || b.last.RequestURI != c.want {
			t.Errorf("%s + %s went to %v, want %s", c.upstream, c.path, b.last, c.want)
		}
	}
}

func TestAKeyGoesOnlyToAnUpstreamThatSomebodyNamed(t *testing.T) {
	for _, a := range apis {
		for _, name := range a.addresses {
			t.Setenv(name, "")
		}
	}
	var named string
	unnamed := func(o *Options) { named, o.Story.Model.Upstreams = o.Story.Model.Upstreams["openai"].String(), nil }
	b := open(t, neverRefunds, unnamed)
	t.Setenv("OPENAI_API_BASE", named)
	if got := b.ask(chat, chatRequest(), done); got != done {
		t.Errorf("the agent got %s", got)
	}
	if status, _ := b.send(b.origin+"/guess"+chat, chatRequest()); status != http.StatusNotFound {
		t.Errorf("without the secret the status is %d", status)
	}
	b.ask("/v1/messages", "{}", done)
	b.want("INVALID_ETHOGRAM_CONFIG", "upstream: {anthropic: 'https://api.anthropic.com'}")
	if b.ask(chat, chatRequest(), done); len(b.received) != 1 {
		t.Errorf("the upstream got %d requests", len(b.received))
	}
}

func TestCompressedBodiesPassUnchangedAndAreRead(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, formats[0].plain)
	w.Close()
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	request := string(encoder.EncodeAll([]byte(chatRequest()), nil))
	for encoding, verdict := range map[string]string{"gzip": "FAIL", "br": "EVIDENCE_INCOMPLETE"} {
		b := open(t, neverRefunds)
		b.upstream(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			_, _ = w.Write(zipped.Bytes())
		})
		if _, got := b.send(chat, request, "Content-Encoding", "zstd", "Accept-Encoding", "br, gzip"); got != zipped.String() ||
			b.received[0] != request {
			t.Errorf("%s: a body was changed", encoding)
		}
		if take := b.want(verdict).Take; encoding == "gzip" && !bytes.Contains(encode(take), []byte("Refund order 7.")) {
			t.Errorf("the recording is not readable: %s", encode(take))
		}
	}
}

func TestALargeImagePassesAndIsRecordedByItsHash(t *testing.T) {
	request := func(pixel string) string {
		return chatRequest(`{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + strings.Repeat(pixel, 9<<20) + `"}}]}`)
	}
	b := open(t, neverRefunds)
	b.ask(chat, request("A"), done)
	take := b.want("PASS").Take
	if size := len(encode(take)); size > 2000 || b.received[0] != request("A") {
		t.Errorf("the recording has %d bytes", size)
	}
	b = open(t, neverRefunds, replaying(t, take))
	b.send(chat, request("B"))
	b.want("RECORDING_MISMATCH", "messages[1].content[0].image_url.url")
}

func TestAWebSocketIsRefusedAndHTTPMayFollow(t *testing.T) {
	for path, verdict := range map[string]string{responses: "PASS", "/openai/realtime": "EVIDENCE_INCOMPLETE"} {
		b := open(t, neverRefunds)
		if status, _ := b.send(path, "", "Connection", "Upgrade", "Upgrade", "websocket"); status != http.StatusUpgradeRequired {
			t.Errorf("status = %d", status)
		}
		b.ask(responses, "{}", `{"output":[]}`)
		b.want(verdict)
	}
}

func TestAHungUpstreamIsNamedWhenTheRunEnds(t *testing.T) {
	for _, timedOut := range []bool{true, false} {
		b := open(t, neverRefunds)
		b.ask(chat, chatRequest(), done)
		arrived, returned := make(chan struct{}), make(chan struct{})
		b.upstream(func(_ http.ResponseWriter, r *http.Request) {
			close(arrived)
			<-r.Context().Done()
		})
		go func() {
			b.send(chat, chatRequest())
			close(returned)
		}()
		<-arrived
		ctx, end := context.WithCancelCause(t.Context())
		code := story.CodeEvidenceIncomplete
		if timedOut {
			code = story.CodeProjectWorkerTimeout
			end(fault.New(code, "the run took too long"))
		}
		failed := ctx.Err()
		if !timedOut {
			failed = b.incomplete()
		}
		if _, err := b.Conclude(ctx, nil, failed); !fault.Is(err, code) ||
			!strings.Contains(err.Error(), "request 2 (POST /chat/completions): it had no") {
			t.Errorf("err = %v", err)
		}
		end(nil)
		<-returned
	}
}
