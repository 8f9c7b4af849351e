package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

func TestYAMLValues(t *testing.T) {
	for text, want := range map[string]string{
		"when: no\nid: 2026-01-02\nzip: 01234\nq: '1'":     `{"when":"no","id":"2026-01-02","zip":"01234","q":"1"}`,
		"[+1, .5, 1., 1.50, 0x1F, 1e3, ~, TRUE, .nan, .]":  `[1,0.5,1,1.50,31,1e3,null,true,".nan","."]`,
		"a: &a {x: 1, y: 2}\r\nb: {y: 3, <<: *a}\r\n7: ok": `{"a":{"x":1,"y":2},"b":{"y":3,"x":1},"7":"ok"}`,
		"---\n# nothing\n---\n!!str 5\n---\n":              `"5"`,
	} {
		docs, err := YAML("f.yaml", text, Options{})
		if err != nil || len(docs) != 1 {
			t.Fatalf("YAML(%q) = %d documents, %v", text, len(docs), err)
		}
		if got, _ := jsjson.Marshal(docs[0].Value); string(got) != want {
			t.Errorf("YAML(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestBadTextNamesItsPlace(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := range 30 {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a: 1\nb: x: y":   "f:2: mapping values are not allowed in this context (quote",
		"a: 1\na: 2":      `f:2:1: the key "a" appears twice`,
		"a: 1\nb: *gone":  "f:2: unknown anchor",
		"a: &a [*a]":      "the alias *a contains itself",
		"a:\u00a01\nb: 2": "f:1: a no-break space stands",
		"a: \u00a0\nb: @": "f:2: found character",
		"a: !env HOME":    "f:1:4: unknown tag !env",
		"a: {{prompt}}":   "f:1:5: a key must be plain text",
		bomb.String():     "aliases expand to more than",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than 256",
		strings.Repeat("[", 20_000):                         "nested more than 256",
		"[" + strings.Repeat("0,", maxValues) + "0]":        "more than the limit of 1048576",
	} {
		if _, err := YAML("f", text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("YAML(%.30q) = %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"{\n \"a\": 1,\n}":       "remove the trailing comma",
		"{\n // note\n}":         "f:2:2: invalid character '/'",
		"{\"a\": 1,\n \"a\": 2}": `f:2:2: the key "a" appears twice`,
		" ":                      "it is empty",
		"[" + strings.Repeat("0,", maxValues) + "0]": "more than the limit of 1048576",
	} {
		if _, err := JSON("f", text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("JSON(%.30q) = %v, want %q", text, err, want)
		}
	}
}

func TestProblemsPointAtValuesAndKeys(t *testing.T) {
	const text = "{\"é\": 1,\n \"then\": [0,\n   {\"a b\": true}]}"
	fromJSON, err := JSON("f", text, Options{})
	if err != nil {
		t.Fatal(err)
	}
	fromYAML, err := YAML("f", text, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, doc := range []*Document{fromJSON, fromYAML[0]} {
		for want, got := range map[string]fmt.Stringer{
			`f:3:12: then[1]["a b"]: x`: doc.Problem([]string{"then", "1", "a b"}, "x"),
			`f:3:5: then[1]["a b"]: x`:  doc.KeyProblem([]string{"then", "1", "a b"}, "x"),
			`f:3:4: then[1].gone: x`:    doc.Problem([]string{"then", "1", "gone"}, "x"),
			`f:1:7: é: x`:               doc.Problem([]string{"é"}, "x"),
		} {
			if got.String() != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{"a: &a [1, .5]\nb: *a", "<<: {a: 0x1}", "? [a]\n: b", "- |\n  x\n---\n+1."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		docs, _ := YAML("f", text, Options{})
		for _, doc := range docs {
			if data, err := jsjson.Marshal(doc.Value); err != nil || !json.Valid(data) {
				t.Errorf("the value is not JSON: %s, %v", data, err)
			}
			if p := doc.Problem([]string{"a", "0"}, "x"); p.Line < 1 {
				t.Errorf("no line in %v", p)
			}
		}
	})
}

func TestBareKeys(t *testing.T) {
	for text, want := range map[string]string{
		"a: {id:42}": `f:1:5: the key "id:42" has no value`, "a: [{text: Hello, world}]": `the key "world"`, "a: {{prompt}}": "plain text",
		"a: {b: null, c: ''}\nd:\n": "",
	} {
		_, err := YAML("f", text, Options{NoBareKeys: true})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAnIndentationErrorNamesItsOwnLine(t *testing.T) {
	head := "id: a\nthen:\n" + strings.Repeat("  - kind: SECRET\n    tool: [a,\n      b]\n\n  # note\n", 4)
	for _, slip := range []string{"   tool: SECRET", " - kind: SECRET", "  tool: SECRET", "    x: *SECRET", "    x: SECRET: b", "\tx: SECRET"} {
		_, err := YAML("f", head+slip+"\n  - kind: last\n    tool: c\nname: b\n", Options{})
		p := fault.From(err).Problems[0]
		if p.Line != 23 || !strings.HasSuffix(p.Cause, Show(slip)) || strings.Contains(p.WithoutInput().String(), "SECRET") {
			t.Errorf("%q: %s, or without its input %s", slip, p, p.WithoutInput())
		}
	}
}
