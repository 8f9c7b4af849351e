package recording

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// PlaceholderKey is the API key that an agent is given for a replay.
const PlaceholderKey = "ethogram-replay-needs-no-key"

const (
	tokenStart = "{{ethogram:"
	// DigestStart begins what stands for a request's string of more than maxText bytes, or for a body that is not JSON.
	DigestStart = tokenStart + "sha256 "
	// RedactedToken stands for a secret.
	RedactedToken = tokenStart + "redacted}}"
	keyToken      = tokenStart + "key}}"
	maxText       = 256 << 10

	// distinct is the length from which a value does not turn up by chance. A shorter path is hidden only
	// as a whole word. A shorter key is taken for a dummy, such as "ollama", and is not hidden.
	distinct = 12
)

// A Mask knows the values that belong to one run or one machine, such as paths, addresses and keys.
// Hide replaces them with tokens, and Fill replaces the tokens with this run's values.
// The zero Mask has no values. A Mask is never changed.
type Mask struct {
	values  []masked // longest first, since a run's folder may be inside the project's
	secrets *redact.Set
}

type masked struct {
	text, token string
	secret      bool
}

func (m Mask) with(name, text string, secret bool) Mask {
	if len(text) < 2 || slices.ContainsFunc(m.values, func(v masked) bool { return v.text == text && v.token == tokenStart+name+"}}" }) {
		return m
	}
	values := append(slices.Clone(m.values), masked{text, tokenStart + name + "}}", secret})
	slices.SortStableFunc(values, func(a, b masked) int { return cmp.Compare(len(b.text), len(a.text)) })
	return Mask{values, m.secrets}
}

// WithAddress adds a URL.
func (m Mask) WithAddress(name, address string) Mask { return m.with(name, address, false) }

var notAlphanumeric = lazy.Regexp(`[^A-Za-z0-9]`)

// WithFolder adds a folder in each of its spellings: as it is, inside JSON text, with
// forward slashes, and as the name of the folder that Claude Code keeps for it.
func (m Mask) WithFolder(name, path string) Mask {
	return m.with(name, path, false).with(name+" json", strings.Trim(jsjson.Quote(path), `"`), false).
		with(name+" slashes", filepath.ToSlash(path), false).with(name+" dashes", notAlphanumeric().ReplaceAllString(path, "-"), false)
}

// WithKey adds a secret, which is hidden and never put back.
func (m Mask) WithKey(key string) Mask {
	if len(key) < distinct {
		return m
	}
	return m.with("key", key, true)
}

// WithSecrets adds a project's secrets. They are hidden, and Fill never puts them back.
func (m Mask) WithSecrets(secrets *redact.Set) Mask {
	return Mask{m.values, secrets.Marking(RedactedToken)}
}

// AnswersRedacted reports whether a secret is hidden in an answer. A replay then gives the agent other text than the model did.
func (t *Take) AnswersRedacted() bool {
	return slices.ContainsFunc(t.Exchanges, func(x *Exchange) bool { return hidesSecret(x.Answer.Bytes()) })
}

// Redacted reports whether a secret is hidden anywhere in the take.
func (t *Take) Redacted() bool {
	return t.AnswersRedacted() || slices.ContainsFunc(t.Exchanges, func(x *Exchange) bool {
		return hidesSecret(wire.Body{JSON: x.Request}.Bytes()) || hidesSecret([]byte(strings.Join(x.Said, "")))
	})
}

func hidesSecret(data []byte) bool {
	return bytes.Contains(data, []byte(RedactedToken)) || bytes.Contains(data, []byte(keyToken))
}

// Hide returns text with tokens in place of the values.
func (m Mask) Hide(text string) string {
	for _, v := range m.values {
		if len(v.text) >= distinct {
			text = strings.ReplaceAll(text, v.text, v.token)
		} else if strings.Contains(text, v.text) {
			alone := regexp.MustCompile(`(^|\W|\\[nrt])` + regexp.QuoteMeta(v.text) + `\b`)
			text = alone.ReplaceAllString(text, "${1}"+v.token)
		}
	}
	return m.secrets.Text(text)
}

// Fill returns text with this run's values in place of the tokens.
func (m Mask) Fill(text string) string {
	if !strings.Contains(text, tokenStart) {
		return text
	}
	for _, v := range m.values {
		if v.secret {
			v.text = PlaceholderKey
		}
		text = strings.ReplaceAll(text, v.token, v.text)
	}
	return text
}

// KeyParameters are the parameters of a URL that hold a key.
var KeyParameters = []string{"key", "api-key", "api_key", "access_token"}

// Endpoint returns a request's method, path and query as a recording keeps them.
func (m Mask) Endpoint(method, path string, query url.Values) string {
	kept := url.Values{}
	for name, values := range query {
		if !slices.Contains(KeyParameters, name) {
			kept[name] = values
		}
	}
	return m.Hide(strings.TrimSuffix(method+" "+path+"?"+kept.Encode(), "?"))
}

// unrecorded are the paths of what a recording leaves out of a request; * is each item of a list.
var unrecorded = []string{
	// Ids that a client makes up for each run.
	"metadata", "client_metadata", "prompt_cache_key", "input.*.id",
	"contents.*.parts.*.functionCall.id", "contents.*.parts.*.functionResponse.id",
	// Credentials for the MCP servers that a provider calls.
	"tools.*.authorization", "tools.*.headers", "mcp_servers.*.authorization_token",
}

// Request returns a request's body as a recording keeps it, or nil if it is empty. It shares no list or object with body.
func (m Mask) Request(body wire.Body, contentType string) any {
	if body.JSON == nil {
		data := body.Bytes()
		if _, parameters, _ := mime.ParseMediaType(contentType); parameters["boundary"] != "" { // the boundary is random
			data = bytes.ReplaceAll(data, []byte(parameters["boundary"]), nil)
		}
		if len(data) == 0 {
			return nil
		}
		return digest(m.Hide(string(data)))
	}
	request := mapStrings(body.JSON, func(text string) string {
		if text = m.Hide(text); len(text) > maxText {
			return digest(text)
		}
		return text
	})
	for _, path := range unrecorded {
		drop(request, path)
	}
	return request
}

func digest(text string) string {
	return fmt.Sprintf("%s%x}}", DigestStart, sha256.Sum256([]byte(text)))
}

func drop(v any, path string) {
	step, rest, more := strings.Cut(path, ".")
	items, _ := v.([]any)
	object, _ := v.(*jsjson.Object)
	switch {
	case step == "*":
		for _, item := range items {
			drop(item, rest)
		}
	case object == nil:
	case more:
		drop(jsjson.Field[any](object, step), rest)
	case jsjson.Field[string](object, "type") != "item_reference": // a reference keeps its id, which is its only content
		object.Delete(step)
	}
}

// mapStrings returns a copy of a JSON value with each string and key changed.
func mapStrings(v any, change func(string) string) any {
	switch v := v.(type) {
	case string:
		return change(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = mapStrings(item, change)
		}
		return items
	case *jsjson.Object:
		object := &jsjson.Object{}
		for key, item := range v.All() {
			object.Set(change(key), mapStrings(item, change))
		}
		return object
	}
	return v
}

// Rewrite returns a copy of an answer with its text changed. A stream may split a path across several events.
// If a change spans such pieces, the first piece gets the whole changed text, and the others become empty.
func Rewrite(body wire.Body, change func(string) string) wire.Body {
	changed := wire.Body{JSON: mapStrings(body.JSON, change), Raw: body.Raw}
	if utf8.Valid(body.Raw) {
		changed.Raw = []byte(change(string(body.Raw)))
	}
	texts := map[string][]piece{}
	for _, event := range body.Events {
		copied := wire.Event{Name: event.Name, JSON: mapStrings(event.JSON, change), Text: change(event.Text)}
		gather(texts, "", event.JSON, copied.JSON)
		changed.Events = append(changed.Events, copied)
	}
	for _, pieces := range texts {
		var before, after strings.Builder
		for _, p := range pieces {
			before.WriteString(p.was)
			after.WriteString(jsjson.Field[string](p.in, p.key))
		}
		if whole := change(before.String()); whole != after.String() {
			for _, p := range pieces {
				p.in.Set(p.key, whole)
				whole = ""
			}
		}
	}
	return changed
}

// A piece is one event's part of a text.
type piece struct {
	was string
	in  *jsjson.Object
	key string
}

// pieceKeys are the keys under which the formats stream text.
var pieceKeys = []string{"arguments", "input", "partial_json", "delta", "content", "text", "thinking", "reasoning", "reasoning_content"}

// gather adds the pieces in an event to texts. copied is the event's copy.
// Pieces belong to one text if they have the same type of event, the same path and the same indexes.
func gather(texts map[string][]piece, path string, original, copied any) {
	items, _ := original.([]any)
	copies, _ := copied.([]any)
	for i, item := range items {
		at := path
		if object, _ := item.(*jsjson.Object); jsjson.Field[any](object, "index") == nil {
			at += strconv.Itoa(i)
		}
		gather(texts, at, item, copies[i])
	}
	object, _ := original.(*jsjson.Object)
	inCopy, _ := copied.(*jsjson.Object)
	if path == "" {
		path = jsjson.Field[string](object, "type")
	}
	for key, v := range object.All() {
		if strings.HasSuffix(key, "index") {
			path += fmt.Sprint(" ", v)
		}
	}
	for key, v := range object.All() {
		if was, isText := v.(string); !isText {
			gather(texts, path+"."+key, v, jsjson.Field[any](inCopy, key))
		} else if was != "" && slices.Contains(pieceKeys, key) {
			texts[path+"."+key] = append(texts[path+"."+key], piece{was, inCopy, key})
		}
	}
}
