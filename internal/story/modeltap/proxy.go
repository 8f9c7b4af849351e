package modeltap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/textfile"
)

// upstreams carries every run's requests, so that runs share connections. It obeys HTTPS_PROXY.
var upstreams = sync.OnceValue(func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression, transport.MaxIdleConnsPerHost = true, transport.MaxIdleConns
	return transport
})

var quiet = log.New(io.Discard, "", 0)

// errStopped stands for an answer that is withheld, since the tap has stopped the run.
var errStopped = errors.New("the run was stopped")

// serve handles one request of the run.
func (t *Tap) serve(w http.ResponseWriter, r *http.Request, x *exchange) {
	if r.Header.Get("Upgrade") != "" && !strings.EqualFold(r.Header.Get("Upgrade"), "h2c") { // a server may ignore an offer of h2c
		t.upgraded(x)
		refuse(w, http.StatusUpgradeRequired, "The model tap cannot read a WebSocket. Use HTTP.")
		return
	}
	var body bytes.Buffer
	body.Grow(int(min(max(r.ContentLength, 0), maxMessage)) + bytes.MinRead)
	if _, err := body.ReadFrom(r.Body); err != nil {
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			t.stop(tooLarge("the agent sent its model a request of more than %s", textfile.Size(maxMessage)))
		}
		refuse(w, http.StatusBadRequest, "The request is too large, or was cut short.")
		return
	}
	x.request.data = body.Bytes()
	x.request.label(r.Header)
	settle, ok := t.admit(x, r)
	if !ok {
		refuse(w, http.StatusBadRequest, t.refusal())
		return
	}
	defer settle() // deferred, because ReverseProxy panics to pass on an answer that was cut short

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(x.turn, func() {
		cancel()
		// An agent that has stopped reading must not hold up the end of the run.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
	})()
	p := &passage{Tap: t, x: x, ctx: ctx}
	if p.target, ok = t.prepare(x, r.URL); !ok {
		refuse(w, http.StatusBadRequest, t.refusal())
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite: p.rewrite, Transport: p, ModifyResponse: p.receive, ErrorHandler: p.fail, ErrorLog: quiet, BufferPool: buffers{},
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

// A passage takes one exchange through the proxy.
type passage struct {
	*Tap
	x      *exchange
	ctx    context.Context
	target *url.URL
	source io.ReadCloser // the answer's body
}

func (p *passage) rewrite(r *httputil.ProxyRequest) {
	out, sent := r.Out, &p.x.request
	out.URL, out.Host = p.target, ""
	out.Header.Set("Accept-Encoding", "identity") // the agent may accept encodings that the tap cannot read
	for _, name := range []string{"Expect", "Connection", "Upgrade"} {
		out.Header.Del(name)
	}
	if sent.encoding == "" {
		out.Header.Del("Content-Encoding")
	}
	out.ContentLength, out.TransferEncoding, out.Body = int64(len(sent.data)), nil, nil
	if len(sent.data) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(sent.data)), nil }
		out.Body, _ = out.GetBody()
	}
}

// RoundTrip gets the answer from the upstream, or else from the recording.
func (p *passage) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.player == nil {
		return upstreams().RoundTrip(r)
	}
	recorded := p.play(p.x)
	if recorded == nil {
		return nil, errStopped
	}
	data := recorded.Answer.Bytes()
	response := &http.Response{StatusCode: recorded.Status, Header: http.Header{}, ContentLength: int64(len(data))}
	body := io.Reader(bytes.NewReader(data))
	switch recorded.End {
	case recording.Abandoned:
		hang := readFunc(func([]byte) (int, error) {
			<-p.ctx.Done()
			return 0, p.ctx.Err()
		})
		if recorded.Status == 0 {
			_, err := hang(nil)
			return nil, err
		}
		body, response.ContentLength = io.MultiReader(body, hang), -1
	case recording.Cut:
		body, response.ContentLength = io.MultiReader(body, readFunc(func([]byte) (int, error) { return 0, io.ErrUnexpectedEOF })), -1
	}
	response.Body = io.NopCloser(body)
	response.Header.Set("Content-Type", mediaType(recorded))
	if recorded.Status >= http.StatusBadRequest {
		response.Header.Set("Retry-After-Ms", "1") // a recording needs no pause before a retry
	}
	return response, nil
}

func mediaType(x *recording.Exchange) string {
	switch {
	case x.Answer.JSON != nil:
		return "application/json"
	case x.Answer.Events != nil:
		return "text/event-stream"
	}
	return x.MediaType
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// receive keeps a copy of the answer as it passes to the agent. A held answer is first read whole and judged.
func (p *passage) receive(response *http.Response) error {
	x := p.x
	x.status, p.source, response.Body = response.StatusCode, response.Body, p
	x.answer.label(response.Header)
	if !p.holds(x) {
		return nil
	}
	_, err := io.Copy(io.Discard, p)
	if x.took = time.Since(x.began); !p.judge(x) {
		return errStopped
	}
	if err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(x.answer.data))
	return p.Close()
}

func (p *passage) Read(buffer []byte) (int, error) {
	n, err := p.source.Read(buffer)
	if len(p.x.answer.data)+n > maxMessage {
		p.stop(tooLarge("the answer to %s is more than %s", p.x, textfile.Size(maxMessage)))
		n, err = 0, errStopped
	}
	p.x.answer.data = append(p.x.answer.data, buffer[:n]...)
	switch {
	case errors.Is(err, io.EOF):
		p.x.end = ""
	case err != nil && p.ctx.Err() == nil:
		p.x.end = recording.Cut
	}
	return n, err
}

func (p *passage) Close() error { return p.source.Close() }

// fail answers a request for which there is no answer to pass on.
func (p *passage) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if errors.Is(err, errStopped) {
		refuse(w, http.StatusBadRequest, p.refusal())
		return
	}
	message := fmt.Sprintf("%s did not answer: %v", p.target.Host, err)
	if x := p.x; x.status == 0 && p.ctx.Err() == nil {
		x.status, x.end, x.answer.data = http.StatusBadGateway, "", errorBody(message)
	}
	refuse(w, http.StatusBadGateway, message)
}

// upgraded notes a refused request for a WebSocket. The run is not stopped, because some agents then use HTTP.
func (t *Tap) upgraded(x *exchange) {
	if !x.fromUser {
		t.note(func() { t.ledger.upgraded(x.path) })
	}
}

// buffers is a pool for ReverseProxy, which would otherwise allocate 32 KiB for each request.
type buffers struct{}

type buffer [32 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

func (buffers) Get() []byte  { return bufferPool.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*buffer)(b)) }
