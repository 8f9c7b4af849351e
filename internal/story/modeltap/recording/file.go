package recording

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
	"github.com/ethogram/ethogram/internal/textfile"
)

// VersionKey is the first key of every recording.
const VersionKey = "ethogramRecording"

const version = 1

// Limits on a file.
const (
	MaxBytes = 256 << 20
	// maxItems limits the items that requests repeat through `same`. Without it, a small file could expand to a huge one.
	maxItems = 20_000_000
)

var (
	fileSchema  = schema.Load("story/recording.schema.json")
	mergeMarker = lazy.Regexp(`(?m)^(<{7}|={7}|>{7})`)
)

// Encode returns the file's text.
func (f *File) Encode() []byte {
	takes := make([]any, len(f.Takes))
	for i, take := range f.Takes {
		exchanges := make([]any, len(take.Exchanges))
		for j, x := range take.Exchanges {
			exchanges[j] = x.encode()
		}
		entry := jsjson.NewObject("dates", append([]string{}, take.Dates...), "ms", take.Ms)
		if take.Stopped {
			entry.Set("stopped", true)
		}
		entry.Set("exchanges", exchanges)
		takes[i] = entry
	}
	return append(layOut(nil, jsjson.NewObject(VersionKey, version, "story", f.Story, "takes", takes), "\n"), '\n')
}

func (x *Exchange) encode() *jsjson.Object {
	o := &jsjson.Object{}
	set := func(key string, v any, present bool) {
		if present {
			o.Set(key, v)
		}
	}
	set("said", x.Said, len(x.Said) > 0)
	set("from", "user", x.FromUser)
	set("bareErrors", true, x.BareErrors)
	o.Set("api", x.API)
	o.Set("endpoint", x.Endpoint)
	set("after", x.after, x.after > 0)
	set("same", x.same, x.after > 0)
	set("request", x.rest(), x.Request != nil)
	set("status", x.Status, x.Status > 0)
	set("json", x.Answer.JSON, x.Answer.JSON != nil)
	events := make([]any, len(x.Answer.Events))
	for i, event := range x.Answer.Events {
		line := &jsjson.Object{}
		if event.Name != "" {
			line.Set("event", event.Name)
		}
		if line.Set("data", event.JSON); event.JSON == nil {
			line.Set("data", event.Text)
		}
		events[i] = oneLine{line}
	}
	set("events", events, len(events) > 0)
	if raw := x.Answer.Raw; len(raw) > 0 {
		set("text", string(raw), utf8.Valid(raw))
		set("base64", raw, !utf8.Valid(raw))
		set("mediaType", x.MediaType, x.MediaType != "")
	}
	set("end", x.End, x.End != "")
	return o
}

// rest returns the request without what it shares with an earlier one.
func (x *Exchange) rest() any {
	request, isObject := x.Request.(*jsjson.Object)
	if !isObject {
		return x.Request
	}
	rest := &jsjson.Object{}
	for key, v := range request.All() {
		if count, isShared := x.same.Get(key); !isShared {
			rest.Set(key, v)
		} else if n, isCount := count.(int); isCount {
			rest.Set(key, jsjson.Field[[]any](request, key)[n:])
		}
	}
	return rest
}

// A oneLine is never broken over lines, however long it is.
type oneLine struct{ *jsjson.Object }

// lineWidth is the length up to which a value is written on one line.
const lineWidth = 120

// layOut appends v as JSON. newline is the line break and the indentation that v stands at.
func layOut(b []byte, v any, newline string) []byte {
	object, _ := v.(*jsjson.Object)
	items, _ := v.([]any)
	if jsjson.CountValues(v) < lineWidth/2 || object.Len()+len(items) == 0 {
		compact, _ := jsjson.Marshal(v) // all of it is JSON
		if len(compact) <= lineWidth || object.Len()+len(items) == 0 {
			return append(b, compact...)
		}
	}
	inner := newline + "  "
	if object != nil {
		separator := "{"
		for key, item := range object.All() {
			b, separator = layOut(append(b, separator+inner+jsjson.Quote(key)+": "...), item, inner), ","
		}
		return append(b, newline+"}"...)
	}
	separator := "["
	for _, item := range items {
		b, separator = layOut(append(b, separator+inner...), item, inner), ","
	}
	return append(b, newline+"]"...)
}

// Parse reads a recording. source names it in errors, whose code is INVALID_RECORDING.
func Parse(data []byte, source string) (*File, error) {
	invalid := func(problems ...fault.Problem) *fault.Error {
		for i := range problems {
			problems[i].Source = source
		}
		return fault.New(story.CodeInvalidRecording, "the recording cannot be read").WithProblems(problems...).
			WithRemedy("Restore it from version control, or record it again with --model record.")
	}
	text, _, err := textfile.Decode(data)
	if err != nil {
		return nil, invalid(fault.Problem{Cause: err.Error()})
	}
	lineAt := func(offset int) int { return 1 + strings.Count(text[:min(offset, len(text))], "\n") }
	v, err := jsjson.Parse([]byte(text))
	if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
		if marker := mergeMarker().FindStringIndex(text); marker != nil {
			return nil, invalid(fault.Problem{Line: lineAt(marker[0]), Cause: "a merge left its conflict markers here"}).
				WithRemedy("Keep one side's whole file, or record it again with --model record.")
		}
		return nil, invalid(fault.Problem{Line: lineAt(syntax.Offset), Cause: "not valid JSON: " + syntax.Cause})
	}
	o, _ := v.(*jsjson.Object)
	if found := integer(o, VersionKey); found > version {
		return nil, invalid(fault.Problem{Cause: fmt.Sprintf("its version is %d, and this Ethogram reads version %d", found, version)}).
			WithRemedy("Upgrade Ethogram.")
	}
	if problems := fileSchema.Validate(v); len(problems) > 0 {
		return nil, invalid(problems...)
	}
	f, budget := &File{Story: jsjson.Field[string](o, "story")}, maxItems
	for i, item := range jsjson.Field[[]any](o, "takes") {
		entry, _ := item.(*jsjson.Object)
		take := &Take{Dates: texts(entry, "dates"), Ms: jsjson.Float(jsjson.Field[json.Number](entry, "ms")),
			Stopped: jsjson.Field[bool](entry, "stopped")}
		for j, item := range jsjson.Field[[]any](entry, "exchanges") {
			exchange, _ := item.(*jsjson.Object)
			if err := take.decode(exchange, &budget); err != nil {
				return nil, invalid(fault.Problem{Path: fmt.Sprintf("takes[%d].exchanges[%d]", i, j), Cause: err.Error()})
			}
		}
		f.Takes = append(f.Takes, take)
	}
	return f, nil
}

// decode appends an exchange that has passed the schema. It subtracts the number of items that it copies from budget.
func (t *Take) decode(o *jsjson.Object, budget *int) error {
	field := func(key string) string { return jsjson.Field[string](o, key) }
	x := &Exchange{
		Said: texts(o, "said"), FromUser: field("from") != "", API: field("api"), Endpoint: field("endpoint"),
		Request: jsjson.Field[any](o, "request"), Status: integer(o, "status"), MediaType: field("mediaType"), End: End(field("end")),
		BareErrors: jsjson.Field[bool](o, "bareErrors"),
	}
	if x.Status == 0 && x.End != Abandoned {
		return errors.New("it has no status")
	}
	binary, err := base64.StdEncoding.DecodeString(field("base64"))
	if err != nil {
		return fmt.Errorf("base64: %w", err)
	}
	x.Answer = wire.Body{JSON: jsjson.Field[any](o, "json"), Raw: bytes.Join([][]byte{[]byte(field("text")), binary}, nil)}
	for _, item := range jsjson.Field[[]any](o, "events") {
		line, _ := item.(*jsjson.Object)
		event := wire.Event{Name: jsjson.Field[string](line, "event"), JSON: jsjson.Field[any](line, "data")}
		if said, isText := event.JSON.(string); isText {
			event.JSON, event.Text = nil, said
		}
		x.Answer.Events = append(x.Answer.Events, event)
	}
	if same := jsjson.Field[*jsjson.Object](o, "same"); same != nil {
		after := integer(o, "after")
		if after < 1 || after > len(t.Exchanges) {
			return errors.New("`after` must be the number of an earlier exchange")
		}
		base, _ := t.Exchanges[after-1].Request.(*jsjson.Object)
		rest, _ := x.Request.(*jsjson.Object)
		if x.Request, err = expand(base, same, cmp.Or(rest, &jsjson.Object{}), budget); err != nil {
			return fmt.Errorf("same: %w", err)
		}
	}
	t.Exchanges = append(t.Exchanges, x)
	return nil
}

// expand completes a request with what it shares with base.
func expand(base, same, request *jsjson.Object, budget *int) (*jsjson.Object, error) {
	for key, count := range same.All() {
		v, ok := base.Get(key)
		items, _ := v.([]any)
		n := integer(same, key)
		if !ok || n > len(items) || count == false {
			return nil, fmt.Errorf("the earlier request does not have that much of %q", key)
		}
		if *budget -= n; *budget < 0 {
			return nil, fmt.Errorf("the requests repeat more than %d items in all", maxItems)
		}
		if n > 0 {
			v = slices.Concat(items[:n], jsjson.Field[[]any](request, key))
		}
		request.Set(key, v)
	}
	return request, nil
}

func integer(o *jsjson.Object, key string) int {
	return int(min(jsjson.Float(jsjson.Field[json.Number](o, key)), 1e9))
}

func texts(o *jsjson.Object, key string) (list []string) {
	for _, item := range jsjson.Field[[]any](o, key) {
		said, _ := item.(string)
		list = append(list, said)
	}
	return list
}
