package story

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

// maxCaseBytes limits the total size of the Stories that one Story's cases expand to.
const maxCaseBytes = 64 << 20

var (
	casesSchema     = schema.Load("story/cases.schema.json")
	casePlaceholder = lazy.Regexp(`\{\{\s*([\pL_][\pL\pN_-]*)\s*\}\}`)
)

// ExpandCases returns one authored Story for each of v's cases, or v itself if it has none. The returned Stories
// are not yet validated. They have the same structure as v, so the path of a problem in one of them is also a path
// in v.
func ExpandCases(v any) ([]any, []fault.Problem) {
	if !newReader(v).has("cases") {
		return []any{v}, nil
	}
	return read(casesSchema, v, func(r reader) []any {
		taken, room := map[string]bool{}, maxCaseBytes
		return each(r, "cases", func(values reader, _ any) any {
			if r.problems != nil {
				return nil // every later case would repeat the same problems
			}
			x := expansion{values: values, room: &room}
			made, _ := x.replace(r, r.object, inStructure).(*jsjson.Object)
			made.Delete("cases")
			id := jsjson.Field[string](made, "id")
			if name := caseName(values); id == r.text("id") {
				id += "." + name
				if title := jsjson.Field[string](made, "name"); title != "" && title == r.text("name") {
					made.Set("name", title+" ("+name+")")
				}
			}
			if made.Set("id", id); taken[id] {
				values.fail("", "makes the id %q, as an earlier case does; give each case a name of its own", id)
			}
			if taken[id] = true; room < 0 {
				values.fail("", "the cases make more than 64 MiB of Stories; split them")
			}
			return made
		})
	})
}

// InCase adds the case's id to each problem. made is a Story that [ExpandCases] made from authored.
func InCase(problems []fault.Problem, authored, made any) []fault.Problem {
	if newReader(authored).has("cases") {
		for i := range problems {
			problems[i].Cause += fmt.Sprintf(" (in the case %q)", newReader(made).text("id"))
		}
	}
	return problems
}

// caseName returns a case's name, or its id, or else a hash of its values. It ignores the case's position, so
// adding a case renames no other.
func caseName(values reader) string {
	hash := sha256.Sum256(fingerprint(nil, values.object))
	return cmp.Or(wordOf(values.value("name")), wordOf(values.value("id")), hex.EncodeToString(hash[:4]))
}

// A syntaxOf says how the text at one place in a Story is interpreted. That decides how a case's value is written
// there.
type syntaxOf int

const (
	inStructure syntaxOf = iota
	inText               // a number becomes text
	inData
	inSchema
	inPattern
	inExpression
)

// below returns the syntax of the value at key, in an object at steps.
func (in syntaxOf) below(object *jsjson.Object, steps []string, key string) syntaxOf {
	inTools := len(steps) > 0 && steps[0] == "tools"
	switch {
	case in == inData && inTools && key == exprKey:
		return inExpression
	case in == inSchema && key == "pattern":
		return inPattern
	case in != inStructure || inTools && len(steps) == 1:
		return in
	case key == "if" && inTools:
		return inExpression
	case key == "contains" && jsjson.Field[string](object, "kind") == "response":
		return inText
	}
	switch key {
	case "id", "name", "description", "when", "prompt", "say", "error", "decision", "tags":
		return inText
	case "argsMatch", "userSaid", "matches", "if":
		return inPattern
	case "argsSchema", "inputSchema":
		return inSchema
	case "given", "state", "args", "exactArgs", "result", "set", "contains", "equals", "catches":
		return inData
	}
	return inStructure
}

// An expansion puts one case's values into a Story.
type expansion struct {
	values reader
	room   *int // the bytes left of maxCaseBytes
}

func (x expansion) replace(r reader, v any, in syntaxOf) any {
	if *x.room -= 16; *x.room < 0 {
		return v
	}
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = x.replace(r.at(nil, strconv.Itoa(i)), item, in)
		}
		return items
	case *jsjson.Object:
		object := &jsjson.Object{}
		for key, item := range v.All() {
			if casePlaceholder().MatchString(key) {
				r.fail(key, "a case's value cannot go in a key")
			}
			if len(r.steps) > 0 || key != "cases" && key != "agent" || in == inStructure && jsjson.TypeName(item) == "string" {
				item = x.replace(r.at(nil, key), item, in.below(v, r.steps, key))
			}
			object.Set(key, item)
		}
		return object
	case string:
		return x.replaceIn(r, v, in)
	}
	return v
}

// replaceIn fills the placeholders in text. It works in one pass, so a placeholder inside a value is not replaced.
func (x expansion) replaceIn(r reader, text string, in syntaxOf) any {
	var b strings.Builder
	done := 0
	for _, m := range casePlaceholder().FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		value, ok := x.values.object.Get(name)
		if !ok {
			if !slices.Contains(Placeholders, text[m[0]:m[1]]) || !slices.Contains(r.steps, "command") {
				r.fail("", "%s has no value %q%s", x.values.here("").Path, name, suggest.Hint(name, x.values.object.Keys()))
			}
			continue
		}
		written, isText := value.(string)
		if !isText || in == inExpression {
			written = compact(value)
		}
		if *x.room -= len(written); *x.room < 0 {
			return text
		}
		switch {
		case in == inPattern:
			written = regexp.QuoteMeta(written)
		case in == inExpression && insideQuotes(text[:m[0]]):
			r.fail("", "write {{%s}} without quotes around it; a text value brings its own", name)
		case in == inExpression:
			written = "(" + forExpression(written) + ")"
		case m[1]-m[0] == len(text):
			return x.whole(r, name, value, in)
		}
		b.WriteString(text[done:m[0]] + written)
		done = m[1]
	}
	return b.String() + text[done:]
}

// whole returns the value for a text that consists of one placeholder. The value keeps its type, except where the
// Story needs text.
func (x expansion) whole(r reader, name string, value any, in syntaxOf) any {
	text := compact(value)
	switch _, isText := value.(string); {
	case isText:
	case in == inText, len(r.steps) == 2 && r.steps[0] == "turns":
		return text
	case in != inData && hasObject(value), strings.Contains(text, jsjson.Quote(exprKey)+":"):
		r.fail("", "the value %q would be read as part of the Story, and a case holds only data", name)
	}
	return value
}

func hasObject(v any) bool {
	items, _ := v.([]any)
	return jsjson.TypeName(v) == "object" || slices.ContainsFunc(items, hasObject)
}

// stringOrNull matches JSON's strings, and its null, which expressions call nil.
var stringOrNull = lazy.Regexp(`"(?:[^"\\]|\\.)*"|null`)

func forExpression(json string) string {
	return stringOrNull().ReplaceAllStringFunc(json, func(token string) string {
		if token == "null" {
			return "nil"
		}
		return token
	})
}

// closedStrings matches the text of an expression in which every string is closed.
var closedStrings = lazy.Regexp(`^(?s:[^"'` + "`" + `]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `)*$`)

func insideQuotes(before string) bool { return !closedStrings().MatchString(before) }
