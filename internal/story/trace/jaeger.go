package trace

import (
	"cmp"

	"github.com/ethogram/ethogram/internal/story"
)

// jaegerReader reads the JSON of Jaeger's API and of its Download button. The spans mean what they do in OTLP.
type jaegerReader struct{ *otlpReader }

func newJaegerReader(rec *recorder) reader { return jaegerReader{newOTLPReader(rec).(*otlpReader)} }

func isJaeger(record object) bool {
	if traces := list(record, "data"); len(traces) > 0 {
		record = asObject(traces[0])
	}
	return has(record, "traceID") && list(record, "spans") != nil
}

var jaegerLists = wordsOf("data spans references tags logs warnings errors")

func (j jaegerReader) read(record object) {
	if j.unknownLists(record, jaegerLists); has(record, "data") {
		j.each(record, "data", j.read)
	} else {
		j.each(record, "spans", j.span)
	}
}

func (j jaegerReader) span(raw object) {
	j.unknownLists(raw, jaegerLists)
	attrs := j.attributes(raw, "tags")
	s := &span{trace: text(raw, "traceID"), id: text(raw, "spanID")}
	if references := list(raw, "references"); len(references) > 0 {
		s.parent = text(asObject(references[0]), "spanID")
	}
	if start := number(raw, "startTime"); start != nil && *start > 0 {
		s.start = int64(*start) * 1000
		if duration := number(raw, "duration"); duration != nil {
			s.end = int64(*start+*duration) * 1000
		}
	}
	if flag(attrs, "error") || text(attrs, "error") == "true" || text(attrs, "otel.status_code") == "ERROR" ||
		first(attrs, "error.type") != nil {
		s.failure = &story.CallError{Name: text(attrs, "error.type"), Message: cmp.Or(text(attrs, "otel.status_description"), failedSpanText)}
	}
	j.add(s, text(raw, "operationName"), attrs, list(raw, "logs"))
}
