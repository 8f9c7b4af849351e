package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// otlpReader reads OTLP JSON with spans in the GenAI, OpenInference or AI SDK
// conventions. Spans are exported as they end, so the run is put together last.
type otlpReader struct {
	*recorder
	spans map[string]*span // by trace and span id
	seen  map[[sha256.Size]byte]bool
	order []*span
}

// A span keeps what the run needs from one exported span.
type span struct {
	trace, id, parent string
	up                *span     // the parent, if it was exported
	thread            string    // the id of its conversation
	start, end        time.Time // zero if not recorded
	failure           *story.CallError

	agentic bool   // it is about a model, an agent or a tool
	model   bool   // it is a call to a model
	nested  bool   // its framework always gives it a parent
	unknown string // its operation or its name, if that is not understood
	invokes bool   // it stands for the work of an agent, whose own spans should be below it
	call    *story.Call

	asksTool  bool      // the model asked for a tool
	requested []request // the tools that it asked for, if the span names them
	reply     *string
	usage     story.Usage
	counted   bool // it reports any usage

	modelName, provider string
}

// A request is a model's wish for a call. Its id may be empty.
type request struct{ tool, id string }

// spanValues is about what a span weighs, in JSON values.
const spanValues = 8

func newOTLPReader(rec *recorder) reader {
	return &otlpReader{recorder: rec, spans: map[string]*span{}, seen: map[[sha256.Size]byte]bool{}}
}

// The lists at each level of an export, under all their spellings, and the other keys there that may hold lists.
var (
	resourceKeys = []string{"resourceSpans", "resource_spans", "batches"}
	otlpLevels   = [][]string{resourceKeys, {"scopeSpans", "scope_spans", "instrumentationLibrarySpans"}, {"spans"}, nil}
	otlpLists    = wordsOf("resourceLogs resourceMetrics attributes events links")
)

// isOTLP also claims logs and metrics, which a collector's file exporter mixes with the spans.
func isOTLP(record object) bool {
	return has(cmp.Or(child(record, "trace"), record), resourceKeys...) || has(record, "resourceLogs", "resourceMetrics")
}

func (o *otlpReader) read(record object) error {
	if !isOTLP(record) {
		return errors.New("expected an OTLP export, with resourceSpans")
	}
	return o.descend(cmp.Or(child(record, "trace"), record), 0)
}

func (o *otlpReader) descend(node object, level int) error {
	o.unknownLists(without(node, otlpLevels[level]...), otlpLists)
	for _, key := range otlpLevels[level] {
		if err := eachIn(node, key, func(inner object) error { return o.descend(inner, level+1) }); err != nil {
			return err
		}
	}
	if otlpLevels[level] == nil {
		return o.span(node)
	}
	return nil
}

const failedSpanText = "the span has an error status"

var errAttributes = errors.New("attributes: expected an array of keys and values")

func (o *otlpReader) span(raw object) error {
	malformed := func(pair any) bool {
		return !has(asObject(pair), "key") || asObject(pair).Len() > 1 && !has(asObject(pair), "value")
	}
	if pairs := list(raw, "attributes"); pairs == nil && first(raw, "attributes") != nil || slices.ContainsFunc(pairs, malformed) {
		return errAttributes
	}
	attrs, status := attributes(list(raw, "attributes")), child(raw, "status")
	s := &span{
		trace: text(raw, "traceId", "trace_id"), id: text(raw, "spanId", "span_id"), parent: text(raw, "parentSpanId", "parent_span_id"),
		start: spanTime(first(raw, "startTimeUnixNano", "start_time_unix_nano")),
		end:   spanTime(first(raw, "endTimeUnixNano", "end_time_unix_nano")),
	}
	if code := fmt.Sprint(first(status, "code")); code == "2" || strings.HasSuffix(code, "ERROR") || first(attrs, "error.type") != nil {
		s.failure = &story.CallError{Name: text(attrs, "error.type"), Message: cmp.Or(text(status, "message"), failedSpanText)}
	}
	return o.add(s, text(raw, "name"), attrs, list(raw, "events"))
}

func (o *otlpReader) add(s *span, name string, attrs object, events []any) error {
	s.describe(name, attrs)
	for _, event := range events {
		s.note(story.Known(event).Text())
	}
	call := cmp.Or(s.call, &story.Call{})
	if s.isCall() && call.Name == "" {
		return errNameless
	}
	if s.id != "" {
		// An exporter that retries sends a span twice. The id alone would not do: a scrubber may give all spans one.
		identity := sha256.Sum256(fmt.Appendf(nil, "%q %v %q %s", s.trace+s.id, s.start, call.Name, call.Input.Text()))
		if o.seen[identity] {
			return nil
		}
		o.seen[identity], o.spans[s.trace+"/"+s.id] = true, s
	}
	o.order = append(o.order, s)
	return o.hold(spanValues + len(s.requested) + call.Input.Count() + call.Output.Count())
}

// attributes turns OTLP's list of keys and typed values into an object.
func attributes(pairs []any) object {
	attrs := &jsjson.Object{}
	for _, pair := range pairs {
		attrs.Set(text(asObject(pair), "key"), anyValue(child(asObject(pair), "value")))
	}
	return attrs
}

func anyValue(v object) any {
	if array := child(v, "arrayValue", "array_value"); array != nil {
		items := []any{}
		for _, item := range list(array, "values") {
			items = append(items, anyValue(asObject(item)))
		}
		return items
	}
	if pairs := child(v, "kvlistValue", "kvlist_value"); pairs != nil {
		return attributes(list(pairs, "values"))
	}
	if digits, ok := first(v, "intValue", "int_value").(string); ok {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return json.Number(strconv.FormatInt(n, 10))
		}
	}
	for _, scalar := range v.All() {
		return scalar
	}
	return nil
}

// spanTime reads nanoseconds since 1970, which exporters write as a string or a number.
func spanTime(v any) time.Time {
	nanos, err := strconv.ParseInt(fmt.Sprint(v), 10, 64)
	if err != nil || nanos <= 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
