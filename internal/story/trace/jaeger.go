package trace

import (
	"cmp"
	"time"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// jaegerReader reads the JSON of Jaeger's API and of its Download button. Its spans are read as OTLP's are.
type jaegerReader struct{ *otlpReader }

func newJaegerReader(rec *recorder) reader { return jaegerReader{newOTLPReader(rec).(*otlpReader)} }

func isJaeger(record object) bool {
	if traces := record.List("data"); len(traces) > 0 {
		record = asObject(traces[0])
	}
	return record.Has("traceID") && record.List("spans") != nil
}

var jaegerLists = wordsOf("data spans references tags logs warnings errors")

func (j jaegerReader) read(record object) {
	if j.unknownLists(record, jaegerLists); record.Has("data") {
		j.each(record, "data", j.read)
	} else {
		j.each(record, "spans", j.span)
	}
}

func (j jaegerReader) span(raw object) {
	j.unknownLists(raw, jaegerLists)
	attrs := j.attributes(raw, "tags")
	s := &span{trace: raw.Text("traceID"), id: raw.Text("spanID")}
	if references := raw.List("references"); len(references) > 0 {
		s.parent = asObject(references[0]).Text("spanID")
	}
	if start := raw.Amount("startTime"); start != nil && *start > 0 {
		s.start = time.UnixMicro(int64(*start))
		if duration := raw.Amount("duration"); duration != nil {
			s.end = time.UnixMicro(int64(*start + *duration))
		}
	}
	if wire.FlagOf(attrs.First("error")) > wire.Succeeded || errorCode().MatchString(attrs.Text("otel.status_code")) ||
		attrs.First("error.type") != nil {
		s.failure = &story.CallError{Name: attrs.Text("error.type"), Message: cmp.Or(attrs.Text("otel.status_description"), failedSpanText)}
	}
	j.add(s, raw.Text("operationName"), attrs, raw.List("logs"))
}
