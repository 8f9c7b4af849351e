package wire

import (
	"bytes"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// A Body is the content of a request or a response. At most one of its fields is set.
type Body struct {
	JSON   any // an object or an array
	Events []Event
	Raw    []byte // anything else
}

// An Event is one of a stream of server-sent events. Its data is JSON, or else Text.
type Event struct {
	Name string
	JSON any
	Text string
}

// Parse tells a body's kind by its content, since gateways label streams in every way.
// A body of more than [story.MaxValues] JSON values stays raw.
func Parse(data []byte) Body {
	if len(data) > story.MaxValues && jsjson.Count(data) > story.MaxValues {
		return Body{Raw: data}
	}
	content := bytes.TrimPrefix(data, []byte("\uFEFF"))
	if v := parseJSON(content); v != nil {
		return Body{JSON: v}
	}
	if events := parseEvents(content); len(events) > 0 {
		return Body{Events: events}
	}
	return Body{Raw: data}
}

func parseJSON(data []byte) any {
	if data = bytes.TrimLeft(data, " \t\r\n"); len(data) == 0 || data[0] != '{' && data[0] != '[' {
		return nil
	}
	v, _ := jsjson.Parse(data) // an error leaves v nil
	return v
}

// parseEvents reads server-sent events. It returns nil if a complete line is not a field of an event.
func parseEvents(stream []byte) (events []Event) {
	if bytes.IndexByte(stream, '\r') >= 0 {
		stream = bytes.ReplaceAll(bytes.ReplaceAll(stream, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	var name string
	var data [][]byte
	dispatch := func() {
		if data != nil {
			joined := bytes.Join(data, []byte("\n"))
			event := Event{Name: name, JSON: parseJSON(joined)}
			if event.JSON == nil {
				event.Text = string(joined)
			}
			events = append(events, event)
		}
		name, data = "", nil
	}
	for line := range bytes.Lines(stream) {
		line, whole := bytes.CutSuffix(line, []byte("\n"))
		field, rest, _ := bytes.Cut(line, []byte(":"))
		rest = bytes.TrimPrefix(rest, []byte(" "))
		switch string(field) {
		case "data":
			data = append(data, rest)
		case "event":
			name = string(rest)
		case "", "id", "retry":
			if len(line) == 0 {
				dispatch()
			}
		default:
			if whole {
				return nil
			}
		}
	}
	dispatch()
	return events
}

// Bytes writes the body. It differs from the text that was parsed only in white space, escapes and a stream's comments.
func (b Body) Bytes() []byte {
	if b.JSON != nil {
		data, _ := jsjson.Marshal(b.JSON) // it was parsed from JSON
		return data
	}
	if b.Events == nil {
		return b.Raw
	}
	var stream bytes.Buffer
	for _, event := range b.Events {
		if event.Name != "" {
			stream.WriteString("event: " + event.Name + "\n")
		}
		stream.WriteString("data: " + strings.ReplaceAll(event.Text, "\n", "\ndata: "))
		stream.Write(Body{JSON: event.JSON}.Bytes())
		stream.WriteString("\n\n")
	}
	return stream.Bytes()
}
