package modeltap

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
	"github.com/ethogram/ethogram/internal/textfile"
)

// An exchange is one request and its answer. Its HTTP handler fills it in. The ledger and the recording read it afterwards.
type exchange struct {
	api          *api
	method, path string
	format       *wire.Format // nil for an endpoint that is not read
	fromUser     bool

	number int // its place among the run's requests, from 1
	began  time.Time
	said   []string        // what the user said since the last request
	turn   context.Context // the exchange is cancelled when this turn ends
	query  url.Values
	// bareErrors says that the client reports a tool's failure by the message alone.
	bareErrors bool

	request, answer message
	status          int // 0 until an answer begins
	end             recording.End
	took            time.Duration

	entry *entry // what the ledger has made of it so far
}

func newExchange(a *api, method, path string, fromUser bool) *exchange {
	return &exchange{api: a, method: method, path: path, format: wire.FormatOf(method, path), fromUser: fromUser}
}

func (x *exchange) String() string {
	return fmt.Sprintf("request %d (%s %.200s)", x.number, x.method, x.path)
}

func (x *exchange) succeeded() bool {
	return x.status >= http.StatusOK && x.status < http.StatusMultipleChoices
}

func (x *exchange) conversation() wire.Conversation {
	body, _ := x.request.parsed()
	return wire.ConversationOf(body)
}

// A reading is what an exchange's answer came to. At most one of failure and unreadable is set.
type reading struct {
	*wire.Answer
	failure    string // why the model gave no whole answer
	unreadable error
}

// read reads the answer of an endpoint that has a format.
func (x *exchange) read() reading {
	body, err := x.answer.parsed()
	r := reading{Answer: &wire.Answer{}}
	if x.succeeded() && err == nil {
		r.Answer, err = x.format.ReadAnswer(body)
	}
	switch incomplete := err != nil || r.Failure == wire.CutShort; {
	case x.status == 0, x.succeeded() && incomplete && x.end == recording.Abandoned:
		r.failure = fmt.Sprintf("it had no whole answer when the agent stopped waiting, after %s", x.took.Round(time.Millisecond))
	case !x.succeeded():
		r.failure = strings.TrimSpace(fmt.Sprintf("it was answered with status %d: %s", x.status, wire.ErrorText(body)))
	case incomplete && x.end == recording.Cut:
		r.failure = wire.CutShort
	case err != nil:
		r.unreadable = err
	default:
		r.failure = r.Failure
	}
	switch {
	case x.status >= http.StatusMultipleChoices && x.status < http.StatusBadRequest:
		r.Unknown = "a redirect, which leads past the tap"
	case r.failure != "" && x.succeeded() && err != nil && (x.answer.err != nil || mayBeReadInPart(body)):
		r.Unknown = "a part that the tap cannot read, and that the agent may have acted on"
	}
	return r
}

// mayBeReadInPart reports whether a client could take a call from a body that lacks its end.
// A client reads a stream or a JSON array item by item, but it needs the whole of a single JSON object.
func mayBeReadInPart(body wire.Body) bool {
	return bytes.IndexByte(bytes.TrimSpace(body.Bytes()), '{') > 0
}

// A message is the body of a request or an answer.
type message struct {
	data                []byte // as it travelled
	mediaType, encoding string

	once sync.Once
	body wire.Body
	err  error
}

func (m *message) label(header http.Header) {
	m.mediaType, m.encoding = header.Get("Content-Type"), strings.ToLower(header.Get("Content-Encoding"))
}

// parsed decompresses and parses the message, once. If it cannot be decompressed, parsed returns the raw bytes and an error.
func (m *message) parsed() (wire.Body, error) {
	m.once.Do(func() {
		if m.data == nil {
			return // the message is empty, or it comes from a recording and is parsed already
		}
		data, err := decompress(m.data, m.encoding)
		if m.body, m.err = (wire.Body{Raw: m.data}), err; err == nil {
			m.body = wire.Parse(data)
		}
	})
	return m.body, m.err
}

func decompress(data []byte, encoding string) (plain []byte, err error) {
	var r io.Reader = bytes.NewReader(data)
	switch encoding {
	case "", "identity":
		return data, nil
	case "gzip":
		r, err = gzip.NewReader(r)
	case "deflate":
		r, err = zlib.NewReader(r)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxMessage)); err == nil {
			defer decoder.Close()
		}
		r = decoder
	default:
		err = errors.New("only gzip, deflate and zstd are read")
	}
	if err == nil {
		plain, err = textfile.ReadAll(r, maxMessage)
	}
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) { // the format's reader notices an answer that was cut short
		return nil, fmt.Errorf("it is compressed with %.20q: %w", encoding, err)
	}
	return plain, nil
}

func errorBody(text string) []byte {
	details := jsjson.NewObject("type", "invalid_request_error", "message", "Ethogram: "+text)
	return wire.Body{JSON: jsjson.NewObject("type", "error", "error", details)}.Bytes()
}
