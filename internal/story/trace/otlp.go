package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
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
	parent     string
	start, end time.Time // zero if not recorded
	agentic    bool      // it is about a model, an agent or a tool
	model      bool      // it is a call to a model
	asksTool   bool      // and the model asked for a tool
	requested  []request // the tools that it asked for, if the span names them
	nested     bool      // its framework always gives it a parent
	failure    *story.CallError
	usage      object // nil if it reports none
	reply      *string
	call       *story.Call
}

// A request is a model's wish for a call. Its id may be empty.
type request struct{ tool, id string }

// spanValues is about what a span weighs, in JSON values.
const spanValues = 8

func newOTLPReader(rec *recorder) reader {
	return &otlpReader{recorder: rec, spans: map[string]*span{}, seen: map[[sha256.Size]byte]bool{}}
}

var (
	resourceKeys = []string{"resourceSpans", "resource_spans", "batches"}
	scopeKeys    = []string{"scopeSpans", "scope_spans", "instrumentationLibrarySpans"}
)

// isOTLP also claims logs and metrics, which a collector's file exporter mixes with the spans.
func isOTLP(record object) bool {
	return has(cmp.Or(child(record, "trace"), record), resourceKeys...) || has(record, "resourceLogs", "resourceMetrics")
}

func (o *otlpReader) read(record object) error {
	if !isOTLP(record) {
		return errors.New("expected an OTLP export, with resourceSpans")
	}
	return eachUnder(cmp.Or(child(record, "trace"), record), resourceKeys, func(resource object) error {
		return eachUnder(resource, scopeKeys, func(scope object) error { return eachIn(scope, "spans", o.span) })
	})
}

func eachUnder(o object, keys []string, visit func(object) error) error {
	for _, key := range keys {
		if err := eachIn(o, key, visit); err != nil {
			return err
		}
	}
	return nil
}

func (o *otlpReader) span(raw object) error {
	traceID := fmt.Sprint(first(raw, "traceId", "trace_id"), "/")
	spanID, _ := first(raw, "spanId", "span_id").(string)
	if v := first(raw, "attributes"); v != nil && list(raw, "attributes") == nil {
		return errors.New("attributes: expected an array of keys and values")
	}
	attrs := attributes(list(raw, "attributes"))
	s := &span{
		parent: fmt.Sprint(traceID, first(raw, "parentSpanId", "parent_span_id")),
		start:  spanTime(first(raw, "startTimeUnixNano", "start_time_unix_nano")),
		end:    spanTime(first(raw, "endTimeUnixNano", "end_time_unix_nano")),
	}
	operation := text(attrs, "ai.operationId")
	s.failure = spanFailure(raw, attrs)
	s.nested = text(attrs, "gen_ai.operation.name") == "agent_step" || operation == "ai.toolCall" || isModelOperation(operation)
	var name, input string
	if isToolSpan(raw, attrs) {
		s.agentic, s.call = true, spanCall(raw, attrs, s)
		name, input = s.call.Name, s.call.Input.Text()
	} else {
		o.describe(s, attrs)
	}
	if spanID != "" {
		// An exporter that retries sends a span twice. The id alone would not do: a scrubber may give all spans one.
		identity := sha256.Sum256(fmt.Appendf(nil, "%q %v %q %s", traceID+spanID, s.start, name, input))
		if o.seen[identity] {
			return nil
		}
		o.seen[identity], o.spans[traceID+spanID] = true, s
	}
	o.order = append(o.order, s)
	if s.call == nil {
		return o.keep(spanValues + len(s.requested))
	}
	return o.keep(spanValues + s.call.Input.Count() + s.call.Output.Count())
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
	if array := asObject(first(v, "arrayValue", "array_value")); array != nil {
		items := []any{}
		for _, item := range list(array, "values") {
			items = append(items, anyValue(asObject(item)))
		}
		return items
	}
	if pairs := asObject(first(v, "kvlistValue", "kvlist_value")); pairs != nil {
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
