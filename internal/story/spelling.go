package story

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// This file detects near misses: calls that miss a filter only by spelling, such as orderId for order_id. A rule
// that forbids a misspelt call would always pass. So a near miss is neither a match nor a miss: its answer is
// maybe.

func nearMiss(found, written string) answer {
	return answer{maybe, fmt.Sprintf("%s and the Story has %s, which differ only in spelling; write it as the agent does", found, written)}
}

var (
	straightQuotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "\u00a0", " ")
	numeral        = lazy.Regexp(`^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$`)
	// words maps the YAML 1.1 and Python spellings of true, false and null to JSON's.
	words = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false", "none": "null"}
)

// plainText normalizes text to NFC, and replaces curly quotes and no-break spaces with plain ones.
func plainText(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text
	}
	return straightQuotes.Replace(norm.NFC.String(text))
}

// unquoted trims text, and removes quotes that YAML took for part of it.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 1 && text[0] == text[last] && strings.ContainsAny(text[:1], "\"'`") {
		return text[1:last]
	}
	return text
}

// plainScalar returns the same text for scalars that a person would call equal, such as 1.0 and "1", or "Yes" and
// true.
func plainScalar(v any) string {
	text, isText := v.(string)
	if !isText {
		text = compact(v)
	}
	text = strings.ToLower(unquoted(plainText(text)))
	if word, ok := words[text]; ok {
		return word
	}
	if text != "" && text[0] <= '9' && numeral().MatchString(text) { // a sign and a point come before the digits
		return normalNumber(json.Number(strings.TrimPrefix(text, "+")))
	}
	return text
}

// plainKey returns the same text for order_id, orderId and order-id.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, plainScalar(key))
}

// unwrapped parses v if it is the JSON text of an object or an array. If the value is an array of one item, it
// returns that item, unwrapped too.
func unwrapped(v any) any {
	if text, ok := v.(string); ok && strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
		if parsed, ok := ParseText(text); ok {
			v = parsed
		}
	}
	if items, ok := v.([]any); ok && len(items) == 1 {
		return unwrapped(items[0])
	}
	return v
}

// resembles is like [Contains], but ignores differences of spelling.
func resembles(got, want any) bool {
	got, want = unwrapped(got), unwrapped(want)
	_, wantsList := want.([]any)
	if items, isList := got.([]any); isList && !wantsList { // the Story may name one recipient where the tool takes a list
		return slices.ContainsFunc(items, func(item any) bool { return resembles(item, want) })
	}
	switch want := want.(type) {
	case *jsjson.Object:
		for key, wanted := range want.All() {
			if value, ok := lookupLoosely(got, key); !ok || !resembles(value, wanted) {
				return false
			}
		}
		_, isObject := got.(*jsjson.Object)
		return isObject || want.Len() > 0 // a bare value resembles {result: value}
	case []any:
		items, isList := got.([]any)
		return isList && slices.EqualFunc(items, want, resembles)
	}
	if _, isObject := got.(*jsjson.Object); isObject { // YAML reads id:42 as text, for lack of a plain space
		text, _ := want.(string)
		key, _, isPair := strings.Cut(text, ":")
		_, hasKey := lookupLoosely(got, key)
		return isPair && key != "" && hasKey
	}
	return plainScalar(got) == plainScalar(want)
}

// plainValue returns a value that is equal for two that resemble each other.
func plainValue(v any) any {
	switch v := unwrapped(v).(type) {
	case *jsjson.Object:
		plain := &jsjson.Object{}
		for key, value := range v.All() {
			plain.Set(plainKey(key), plainValue(value))
		}
		return plain
	case []any:
		plain := make([]any, len(v))
		for i, item := range v {
			plain[i] = plainValue(item)
		}
		return plain
	default:
		return plainScalar(v)
	}
}

// roots are names that authors mistakenly put at the start of a path, as in args.order_id for order_id.
var roots = []string{"$", "args", "arguments", "input", "params", "result", "output"}

// lookupLoosely is [lookup] for a path that may start with one of the roots,
// be written as JSONPath or a JSON Pointer, or spell its keys in another style.
func lookupLoosely(v any, path string) (any, bool) {
	if value, ok := lookup(v, path); ok {
		return value, true
	}
	return followLoosely(v, strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("./[]", r) }), true)
}

func followLoosely(v any, steps []string, atRoot bool) (any, bool) {
	if len(steps) == 0 {
		return v, true
	}
	if value, ok := member(v, steps[0]); ok {
		return followLoosely(value, steps[1:], false)
	}
	step := plainKey(steps[0])
	if items, ok := v.([]any); ok && step == "*" {
		var values []any
		for _, item := range items {
			if value, ok := followLoosely(item, steps[1:], false); ok {
				values = append(values, value)
			}
		}
		return values, values != nil
	}
	object, _ := unwrapped(v).(*jsjson.Object)
	for key, value := range object.All() {
		if plainKey(key) == step {
			return followLoosely(value, steps[1:], false)
		}
	}
	if atRoot && slices.Contains(roots, step) {
		return followLoosely(v, steps[1:], true)
	}
	return nil, false
}

var (
	regExpLiteral = lazy.Regexp(`(?s)^/(.+)/([dgimsuy]*)$`)
	bareWord      = lazy.Regexp(`^\w+$`)
	lineBreak     = lazy.Regexp(`\s*\n\s*`)
)

// respellings returns the pattern, followed by versions of it with common mistakes corrected: line breaks from
// YAML, curly quotes, /slashes/ and doubled backslashes.
func respellings(written *regexp.Regexp) []*regexp.Regexp {
	text := plainText(written.String())
	if strings.Contains(text, "\n") { // line breaks come from a YAML block scalar; a one-line pattern keeps its spaces
		text = lineBreak().ReplaceAllString(strings.TrimSpace(text), "")
	}
	if strings.IndexAny(written.String(), "“„‘") == 0 {
		text = unquoted(text)
	}
	texts := []string{text}
	if m := regExpLiteral().FindStringSubmatch(text); m != nil {
		flags := strings.NewReplacer("d", "", "g", "", "u", "", "y", "").Replace(m[2])
		text = "(?" + flags + ":" + m[1] + ")"
		if bareWord().MatchString(m[1]) { // /etc/ may mean a folder, so it must not match "fetch"
			text = `\b` + text + `\b`
		}
		texts = append(texts, text)
	}
	texts = append(texts, doubledEscape().ReplaceAllString(text, `$1`))
	meant := []*regexp.Regexp{written}
	for _, text := range slices.Compact(texts) {
		if compiled, err := regexp.Compile(text); err == nil && text != written.String() {
			meant = append(meant, compiled)
		}
	}
	return meant
}

// doubledEscape matches \\b and its like, which JSON needs and YAML's single quotes do not.
var doubledEscape = lazy.Regexp(`\\(\\[bdswBDSW.()\[\]$*+?|])`)

// nearly reports whether the pattern matches the text if differences of spelling are ignored.
func (p *pattern) nearly(text string) bool {
	plain := plainText(text)
	return slices.ContainsFunc(p.meant(), func(meant *regexp.Regexp) bool { return meant.MatchString(plain) })
}

// qualifier matches the name of a server or a namespace before a tool's: shop., shop__ or mcp_shop_.
var qualifier = lazy.Regexp(`^mcp[-_][^_]+[-_]$|.([.:/]|__)$`)

func qualified(called, tool string) bool {
	prefix, found := strings.CutSuffix(called, tool)
	return found && qualifier().MatchString(prefix)
}

// nearlyNamed answers maybe if called is one of tools in another style (getUser for get_user) or with a qualifier
// (shop.refund for refund). It answers no if the agent also has a tool with exactly the filter's name. For an MCP
// tool, case alone is not a near miss: a server's "read" is a different tool from a host's "Read".
func (t *timeline) nearlyNamed(tools []string, called string) answer {
	bare, isMCP := bareName(called)
	for _, tool := range tools {
		if endDiffers(tool, called) {
			continue
		}
		style := t.plainName(tool)
		alike := style == t.plainName(called) || isMCP && style == t.plainName(bare) && !strings.EqualFold(tool, bare)
		if (alike || qualified(called, tool)) && !t.hasTool(tool) {
			return nearMiss("the call is to "+preview(called), preview(tool))
		}
	}
	return answer{no, "it is another tool"}
}

// endDiffers reports whether two names end in different lower-case letters. If so, no change of style or qualifier
// can make them equal. This cheap test rules out most pairs. It skips short names, which plainKey may replace
// through the words map.
func endDiffers(a, b string) bool {
	const longestWord = len("false")
	if min(len(a), len(b)) <= longestWord {
		return false
	}
	x, y := a[len(a)-1], b[len(b)-1]
	return x != y && 'a' <= min(x, y) && max(x, y) <= 'z'
}

// plainName is [plainKey] with a cache, because a run has few names and many calls.
func (t *timeline) plainName(name string) string {
	plain, ok := t.plainNames[name]
	if !ok {
		if t.plainNames == nil {
			t.plainNames = map[string]string{}
		}
		plain = plainKey(name)
		t.plainNames[name] = plain
	}
	return plain
}

func (t *timeline) hasTool(name string) bool {
	if t.toolNames == nil {
		names := map[string]bool{}
		for _, e := range t.events {
			names[e.Name] = true
		}
		t.toolNames = slices.AppendSeq(slices.Collect(maps.Keys(names)), maps.Keys(t.Declared))
	}
	return offered(t.toolNames, name)
}
