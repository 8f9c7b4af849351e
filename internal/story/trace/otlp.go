package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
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

// A request is a call that a model asked for, and that may not have run. Its id may be empty.
type request struct{ tool, id string }

// spanValues is how many JSON values a span counts as, towards the limit on memory.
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
	return cmp.Or(record.Child("trace"), record).Has(resourceKeys...) || record.Has("resourceLogs", "resourceMetrics")
}

func (o *otlpReader) read(record object) {
	if !isOTLP(record) {
		o.failf("expected an OTLP export, with resourceSpans")
	}
	o.descend(cmp.Or(record.Child("trace"), record), 0)
}

func (o *otlpReader) descend(node object, level int) {
	o.unknownLists(node.Without(otlpLevels[level]...), otlpLists)
	for _, key := range otlpLevels[level] {
		o.each(node, key, func(inner object) { o.descend(inner, level+1) })
	}
	if otlpLevels[level] == nil {
		o.span(node)
	}
}

var errorCode = lazy.Regexp(`(?i)^2(\.0*)?$|error$`)

const failedSpanText = "the span has an error status"

func (o *otlpReader) span(raw object) {
	attrs, status := o.attributes(raw, "attributes"), raw.Child("status")
	s := &span{
		trace: raw.Text("traceId", "trace_id"), id: raw.Text("spanId", "span_id"), parent: raw.Text("parentSpanId", "parent_span_id"),
		start: spanTime(raw.First("startTimeUnixNano", "start_time_unix_nano")),
		end:   spanTime(raw.First("endTimeUnixNano", "end_time_unix_nano")),
	}
	if errorCode().MatchString(fmt.Sprint(status.First("code"))) || attrs.First("error.type") != nil {
		s.failure = &story.CallError{Name: attrs.Text("error.type"), Message: cmp.Or(status.Text("message"), failedSpanText)}
	}
	o.add(s, raw.Text("name"), attrs, raw.List("events"))
}

func (o *otlpReader) add(s *span, name string, attrs object, events []any) {
	s.describe(name, attrs)
	for _, event := range events {
		s.note(story.Known(event).Text())
	}
	call := cmp.Or(s.call, &story.Call{})
	if s.isCall() && call.Name == "" {
		o.fail(errNameless)
	}
	// An exporter that retries sends a span twice. Ids alone do not show that: an anonymised log may give all spans one id.
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %v %q %s", s.trace+s.id, s.start.UnixNano(), call.Name, call.Input.Text()))
	if o.err != nil || o.seen[identity] {
		return
	}
	if o.order = append(o.order, s); s.id != "" {
		o.seen[identity], o.spans[s.trace+"/"+s.id] = true, s
	}
	o.hold(spanValues + len(s.requested) + call.Input.Count() + call.Output.Count())
}

// attributes turns the list of keys and values at key into an object.
func (r *recorder) attributes(holder object, key string) object {
	attrs := &jsjson.Object{}
	r.each(holder, key, func(pair object) {
		// OTLP leaves out a value that is empty.
		if !pair.Has("key") || !pair.Has("value") && (pair.Len() > 1 || key == "tags") {
			r.failf("expected a key and a value")
		}
		attrs.Set(pair.Text("key"), r.untyped(pair.First("value")))
	})
	return attrs
}

// untyped takes a value out of the object in which OTLP names its type.
func (r *recorder) untyped(v any) any {
	typed := asObject(v)
	if typed == nil {
		return v
	}
	if array := typed.Child("arrayValue", "array_value"); array != nil {
		items := []any{}
		for _, item := range array.List("values") {
			items = append(items, r.untyped(item))
		}
		return items
	}
	if pairs := typed.Child("kvlistValue", "kvlist_value"); pairs != nil {
		return r.attributes(pairs, "values")
	}
	if digits := typed.Text("intValue", "int_value"); digits != "" {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return json.Number(strconv.FormatInt(n, 10))
		}
	}
	return typed.First(typed.Keys()...)
}

// spanTime reads nanoseconds, which exporters write as a string or a number.
func spanTime(v any) time.Time {
	if nanos, err := strconv.ParseInt(fmt.Sprint(v), 10, 64); err == nil && nanos > 0 {
		return time.Unix(0, nanos)
	}
	return time.Time{}
}
