package transport

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxLine is the longest message read from stdio, in bytes.
const maxLine = 16 << 20

// edge is how much of each end of an oversized line is kept, to find the request's id in.
const edge = 512

// A refusal is the error sent for input that is not a valid message. If the request's id is unknown, the id is left
// out. MCP does not allow a null id, and clients would discard the answer.
type refusal struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Error   jsonrpc.Error   `json:"error"`
}

func refuse(id json.RawMessage, code int64, format string, args ...any) *refusal {
	return &refusal{"2.0", id, jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// readFrame reads one line. It returns the message, or a refusal if the line is invalid, or neither for a blank line.
// A last line with no newline is returned together with io.EOF.
func readFrame(r *bufio.Reader, limit int) (jsonrpc.Message, *refusal, error) {
	var line, head []byte
	for {
		chunk, err := r.ReadSlice('\n')
		line = append(line, chunk...)
		if head == nil && len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > limit {
			head = bytes.Clone(line[:min(edge, len(line))])
		}
		if head != nil {
			line = bytes.Clone(line[max(0, len(line)-edge):])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case head != nil:
			return nil, tooLarge(head, line, int64(limit)), err
		default:
			message, refused := decode(line)
			return message, refused, err
		}
	}
}

// Clients write the id either before or after params. Only jsonrpc and method can stand between the id and that end
// of the message.
const (
	idMember    = `"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[\w .:/-]*")\s*`
	otherMember = `"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
)

var (
	leadingID  = lazy.Regexp(`^\s*\{\s*(?:` + otherMember + `,\s*)*` + idMember + `,`)
	trailingID = lazy.Regexp(`,\s*` + idMember + `(?:,\s*` + otherMember + `)*\}\s*$`)
)

// findID returns the id of a request that cannot be parsed, or nil. Answering under it
// lets the client stop waiting.
func findID(head, tail []byte) json.RawMessage {
	match := leadingID().FindSubmatch(head)
	if match == nil {
		match = trailingID().FindSubmatch(tail)
	}
	if match == nil {
		return nil
	}
	return match[1]
}

func tooLarge(head, tail []byte, limit int64) *refusal {
	return refuse(findID(head, tail), jsonrpc.CodeInvalidRequest,
		"the message is larger than the limit of %s; send less in one call", textfile.Size(limit))
}

func tooDeep(id json.RawMessage) *refusal {
	return refuse(id, jsonrpc.CodeInvalidRequest, "the message is nested more than %d levels deep", jsjson.MaxDepth)
}

// exact reports whether the SDK would answer with this same id. The SDK reads a numeric id as a float and stores it
// as an integer, which changes a fraction or a very large number.
func exact(id json.RawMessage) bool {
	n, err := strconv.ParseFloat(string(id), 64)
	return err != nil || n == math.Trunc(n) && math.Abs(n) < 1<<53
}

func trimFrame(data []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
}

func decode(data []byte) (jsonrpc.Message, *refusal) {
	if data = trimFrame(data); len(data) == 0 {
		return nil, nil
	}
	var envelope struct {
		ID json.RawMessage `json:"id"`
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &envelope)); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return nil, tooDeep(findID(data[:edge], data[len(data)-edge:]))
		}
		return nil, refuse(nil, jsonrpc.CodeParseError,
			"invalid JSON at byte %d: %v; send one whole JSON-RPC message at a time", syntax.Offset, syntax)
	}
	if data[0] == '[' {
		return nil, refuse(nil, jsonrpc.CodeInvalidRequest, "batches are not supported; send one message at a time")
	}
	if !exact(envelope.ID) {
		return nil, refuse(envelope.ID, jsonrpc.CodeInvalidRequest, "the id must be a string, or a whole number of at most 15 digits")
	}
	message, err := jsonrpc.DecodeMessage(data)
	if response, ok := message.(*jsonrpc.Response); err == nil && (!ok || response.Result != nil || response.Error != nil) {
		return message, nil
	}
	if len(envelope.ID) > edge || bytes.IndexAny(envelope.ID, `"-0123456789`) != 0 {
		envelope.ID = nil
	}
	if err != nil && strings.Contains(err.Error(), "depth") { // the SDK has a limit of its own
		return nil, tooDeep(envelope.ID)
	}
	return nil, refuse(envelope.ID, jsonrpc.CodeInvalidRequest,
		`not a JSON-RPC message: it needs "jsonrpc": "2.0", a string "method", and for a call a string or number "id"`)
}
