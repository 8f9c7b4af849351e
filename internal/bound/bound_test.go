package bound

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

func text(v any) string { data, _ := json.Marshal(v); return string(data) }

func TestEachLimitLeavesItsMark(t *testing.T) {
	for _, c := range []struct {
		limits   Limits
		in, want string
	}{
		{Limits{String: 3}, `["ab🐝","a🐝"]`, `["ab… [truncated]","a🐝"]`},
		{Limits{String: 1}, `{"ab":1,"ac":2}`, `{"a… [truncated]":1}`},
		{Limits{StripControls: true}, `"a\u001b[0m\n"`, `"a[0m\n"`},
		{Limits{Items: 2, Keys: 1}, `[{"a":1,"b":2},2,3]`, `[{"a":1},2]`},
		{Limits{Depth: 2}, `[[1,[2]]]`, `[[1,"[maximum depth reached]"]]`},
		{Limits{Nodes: 4}, `[1,2,3,4,5]`, `[1,2,"[node budget reached]"]`},
		{Limits{Nodes: 3}, `{"a":1,"b":2,"c":3}`, `{"a":1,"b":"[node budget reached]"}`},
		{Limits{Bytes: 80}, `["` + strings.Repeat("x", 99) + `","ok"]`, `["[payload budget reached]","ok"]`},
	} {
		v, _ := jsjson.Parse([]byte(c.in))
		got, cuts, err := Apply(v, nil, c.limits)
		if text(got) != c.want || len(cuts) == 0 || err != nil {
			t.Errorf("%+v on %s = %s (%v, %v), want %s", c.limits, c.in, text(got), cuts, err, c.want)
		}
	}
}

func compile(t *testing.T, source string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile(json.RawMessage(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWholeValuesComeWholeOrAreRefused(t *testing.T) {
	shape := compile(t, `{"properties": {"body": {"type": "string", "x-whole": true}}}`).Shape()
	v := jsjson.NewObject("body", strings.Repeat("x", 100))
	if got, cuts, err := Apply(v, shape, Limits{String: 5, Bytes: 200}); text(got) != text(v) || len(cuts) > 0 || err != nil {
		t.Errorf("got %s, %v, %v", text(got), cuts, err)
	}
	if _, _, err := Apply(v, shape, Limits{Bytes: 50}); !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v, want TOO_LARGE", err)
	}
}

var anyText = rapid.StringOfN(rapid.SampledFrom([]rune("ab\"<\n\x01é\u2028量🐝")), 0, 40, -1)

func anyValue(depth int) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any {
		switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
		case kind < 2 && depth > 0:
			object := &jsjson.Object{}
			for _, v := range rapid.SliceOfN(anyValue(depth-1), 0, 6).Draw(t, "values") {
				object.Set(anyText.Draw(t, "key"), v)
			}
			return object
		case kind < 4 && depth > 0:
			return rapid.SliceOfN(anyValue(depth-1), 0, 6).Draw(t, "items")
		case kind%2 == 0:
			return anyText.Draw(t, "text")
		}
		return rapid.SampledFrom([]any{nil, true, json.Number("12.50")}).Draw(t, "scalar")
	})
}

func drawLimits(t *rapid.T, leastNodes, leastBytes int) Limits {
	limit := func(name string, least, most int) int {
		return rapid.OneOf(rapid.Just(0), rapid.IntRange(least, most)).Draw(t, name)
	}
	return Limits{
		String: limit("string", 1, 30), Items: limit("items", 1, 5), Keys: limit("keys", 4, 6), Depth: limit("depth", 3, 5),
		Nodes: limit("nodes", leastNodes, 60), Bytes: limit("bytes", leastBytes, 1500), StripControls: rapid.Bool().Draw(t, "strip"),
	}
}

// check holds got to the limits, counting independently of the code under test.
// Strings in exempt are those that the schema protects.
func check(t rapid.TB, in, got any, cuts Cuts, l Limits, exempt ...string) {
	t.Helper()
	over := func(what string, n, limit int) {
		if limit > 0 && n > limit {
			t.Fatalf("%s is %d, over %d, in %s", what, n, limit, text(got))
		}
	}
	exempt = append(exempt, depthMarker, nodeMarker, byteMarker)
	checkText := func(s string) {
		if !utf8.ValidString(s) || l.StripControls && strings.Contains(s, "\x01") {
			t.Fatalf("bad text %q", s)
		}
		if !slices.Contains(exempt, s) {
			over("a string", jsjson.Length(strings.TrimSuffix(s, StringMarker)), l.String)
		}
	}
	nodes := 0
	var walk func(v any, depth int)
	walk = func(v any, depth int) {
		nodes++
		switch v := v.(type) {
		case string:
			checkText(v)
		case []any:
			over("depth", depth+1, l.Depth)
			over("an array", len(v), l.Items)
			for _, item := range v {
				walk(item, depth+1)
			}
		case *jsjson.Object:
			over("depth", depth+1, l.Depth)
			over("an object", v.Len(), l.Keys)
			for key, item := range v.All() {
				checkText(key)
				walk(item, depth+1)
			}
		}
	}
	walk(got, 0)
	over("the node count", nodes, l.Nodes)
	over("the size", len(text(got)), l.Bytes)
	if changed := text(in) != text(got); changed != (len(cuts) > 0) {
		t.Fatalf("changed: %v, but cuts: %v", changed, cuts)
	}
}

func TestFreeFormOutputStaysWithinLimitsAndIsMarked(t *testing.T) {
	seeded.Check(t, 500, func(t *rapid.T) {
		v, limits := anyValue(5).Draw(t, "value"), drawLimits(t, 1, 30)
		before := text(v)
		got, cuts, err := Apply(v, nil, limits)
		if err != nil || text(v) != before {
			t.Fatalf("error %v, or the input was changed", err)
		}
		check(t, v, got, cuts, limits)
	})
}

func TestCutOutputStaysValidAgainstItsSchema(t *testing.T) {
	s := compile(t, `{"type": "object", "required": ["rows", "data", "note", "count"], "additionalProperties": false, "properties": {
		"rows": {"type": "array", "minItems": 1, "items": {"anyOf": [{"type": "integer"}, {"type": "object", "required": ["input", "status"],
			"properties": {"input": {}, "status": {"enum": ["success"]}}}]}},
		"data": {"type": "object", "additionalProperties": {"type": "integer"}},
		"note": {"type": ["string", "null"]}, "count": {"type": "integer"}}}`)
	seeded.Check(t, 500, func(t *rapid.T) {
		rows, data := []any{}, &jsjson.Object{}
		for i, input := range rapid.SliceOfN(anyValue(3), 1, 8).Draw(t, "inputs") {
			rows = append(rows, jsjson.NewObject("input", input, "status", "success"), json.Number("1"))
			data.Set(anyText.Draw(t, "key"), json.Number(strconv.Itoa(i)))
		}
		v := jsjson.NewObject("rows", rows, "data", data, "note", anyText.Draw(t, "note"), "count", json.Number("8"))
		limits := drawLimits(t, 8, 140)
		got, cuts, err := Apply(v, s.Shape(), limits)
		if err != nil {
			t.Fatal(err)
		}
		if problems := s.Validate(got); problems != nil {
			t.Fatalf("%s is invalid: %v", text(got), problems)
		}
		check(t, v, got, cuts, limits, "rows", "data", "note", "count", "input", "status", "success")
	})
}

func FuzzApply(f *testing.F) {
	f.Add([]byte(`{"a":[1,"two",{"b":[[[null]]]}],"🐝":"<\u0001>"}`), uint8(3), uint8(5), uint8(20))
	f.Fuzz(func(t *testing.T, data []byte, each, nodes, bytes uint8) {
		v, err := jsjson.Parse(data)
		if err != nil {
			return
		}
		limits := Limits{String: int(each), Items: int(each), Keys: int(each), Depth: int(each), Nodes: int(nodes), Bytes: 30 + int(bytes), StripControls: true}
		got, cuts, err := Apply(v, nil, limits)
		if err != nil {
			t.Fatal(err)
		}
		check(t, v, got, cuts, limits)
	})
}

func TestSizeCountsMarkupAsTheWireCarriesIt(t *testing.T) {
	type row struct {
		Title string `json:"title"`
	}
	for _, v := range []any{"a<b>&c", row{"a<b>&c"}, []any{row{"<"}, "&"}} {
		if got, want := Size(v), len(text(v)); got != want {
			t.Errorf("Size(%v) = %d, want %d", v, got, want)
		}
	}
}
