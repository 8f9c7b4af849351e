package trace

import (
	"cmp"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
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

func (j jaegerReader) read(record object) error {
	if j.unknownLists(record, jaegerLists); has(record, "data") {
		return eachIn(record, "data", j.read)
	}
	return eachIn(record, "spans", j.span)
}

func (j jaegerReader) span(raw object) error {
	j.unknownLists(raw, jaegerLists)
	attrs := &jsjson.Object{}
	if err := eachIn(raw, "tags", func(tag object) error {
		if attrs.Set(text(tag, "key"), first(tag, "value")); !has(tag, "key") || !has(tag, "value") {
			return errAttributes
		}
		return nil
	}); err != nil {
		return err
	}
	s := &span{trace: text(raw, "traceID"), id: text(raw, "spanID")}
	if references := list(raw, "references"); len(references) > 0 {
		s.parent = text(asObject(references[0]), "spanID")
	}
	if start := number(raw, "startTime"); start != nil && *start > 0 {
		s.start = time.UnixMicro(int64(*start)).UTC()
		if duration := number(raw, "duration"); duration != nil {
			s.end = time.UnixMicro(int64(*start + *duration)).UTC()
		}
	}
	if flag(attrs, "error") || text(attrs, "error") == "true" || text(attrs, "otel.status_code") == "ERROR" ||
		first(attrs, "error.type") != nil {
		s.failure = &story.CallError{Name: text(attrs, "error.type"), Message: cmp.Or(text(attrs, "otel.status_description"), failedSpanText)}
	}
	return j.add(s, text(raw, "operationName"), attrs, list(raw, "logs"))
}
