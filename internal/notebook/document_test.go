package notebook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/testkit"
)

func mustParse(t *testing.T, text string) Document {
	t.Helper()
	doc, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return doc
}

func utf16LE(text string) string {
	data := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestScalarsFollowYAML11(t *testing.T) {
	for source, want := range map[string]string{
		"[yes, No, ON, off, True, null, ~]":     `[true,false,true,false,true,null,null]`,
		"[017, 0x1F, 0b11, 1_000, -1:30, 1:08]": `[15,31,3,1000,-90,68]`,
		"[1.10, .5, 1., 1.0e+3, 1:30.5]":        `[1.1,0.5,1.0,1000.0,90.5]`,
		"[y, 1e3, 1.0e3, 1e+21, 0o17, 08, yEs]": `["y","1e3","1.0e3","1e+21","0o17","08","yEs"]`,
		"12345678901234567890123":               `12345678901234567890123`,
		"2026-01-02":                            `2026-01-02`,
		"2026-03-01T10:00:00Z":                  `2026-03-01 10:00:00+00:00`,
		"2026-3-1 9:00:00.5 -5":                 `2026-03-01 09:00:00.500000-05:00`,
		"2026-03-01t10:00:00":                   `2026-03-01 10:00:00`,
		"[.nan, -.inf, 1.0e+999]":               `[".nan","-.inf","1.0e+999"]`,
		"{2026-01-02: a, 7: b}":                 `{"2026-01-02":"a","7":"b"}`,
		"[!!str 1, !!int '2', !!float 3]":       `["1",2,3.0]`,
		"{<<: &d {a: 1, b: 1}, b: 2, c: *d}":    `{"a":1,"b":2,"c":{"a":1,"b":1}}`,
		"1\nv: 2":                               `2`,
		"\"\\U0001F41D a\n  b\"":                "🐝 a b",
	} {
		if got := mustParse(t, "---\nv: "+source+"\n---").Text("v"); got != want {
			t.Errorf("%s reads as %s, want %s", source, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	const clean = "---\nid: a\ntitle: \"Köln: 潮\"\n---\n\n    code\n\n---\nend\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":       clean,
		"BOM":         "\ufeff" + clean,
		"CRLF":        crlf,
		"CR":          strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":      utf16LE(crlf),
		"padded":      "\n \u00a0" + strings.Replace(clean, "---\n", "-----  \n", 2) + "\n\x1f\n",
		"JSON header": "{\n\t\"id\": \"a\",\n\t\"title\": \"Köln: 潮\"\n}\n\n    code\n\n---\nend",
	} {
		doc := mustParse(t, text)
		if got, want := Display(doc.Frontmatter)+doc.Body, `{"id":"a","title":"Köln: 潮"}`+"    code\n\n---\nend"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func aliasBomb() string {
	var text strings.Builder
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&text, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return "---\na0: &a0 x\n" + text.String() + "---"
}

func TestBrokenFilesGiveLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "line 1: the file has no frontmatter",
		"\n\n# Notes":                         "line 3: the file has no frontmatter",
		"---\nid: a\n":                        "line 1: the frontmatter that starts here never ends",
		"---\n---":                            "line 2: the frontmatter must be lines of key: value",
		"---\n- a\n---":                       "line 2: the frontmatter must be lines of key: value",
		"\n---\nid: a\ntitle: a: b\n---":      "line 4: mapping values are not allowed in this context (quote",
		"---\nid: a\nday: 2026-02-30\n---":    "line 3: 2026-02-30 is not a date that exists",
		"---\nid: !secret a\n---":             "line 2: the tag !secret is unknown",
		"---\nid: =\n---":                     "line 2: = has a meaning of its own",
		"---\nid: <<\n---":                    "line 2: << has a meaning of its own",
		utf16LE("---\nid: a\n---\n")[2:]:      "line 1: this line holds a NUL byte",
		"---\nid: a\n---\n\ncaf\xe9":          "line 5: this line is not valid UTF-8",
		"{\n\"id\": 1,\n}":                    "remove the trailing comma",
		aliasBomb():                           "aliases expand to more than",
		"---\na: &a [*a]\n---":                "contains itself",
		"---\na: " + nest(maxDepth) + "\n---": "limit of 64 levels",
		"---\na: [" + strings.Repeat("1,", MaxValues) + "]\n---":                  "limit of 100000 values",
		"---\na: [" + strings.Repeat("1,", MaxWriteBytes) + "]\n---":              "limit of 500000 commas",
		"---\na: 0x" + strings.Repeat("f", 900) + "\n---":                         `the number in "a" is too large`,
		"{\n\"title\": 1e9999\n}":                                                 `the number in "title" is too large`,
		"---\na: " + nest(100_000) + "\n---":                                      "limit of 64 levels",
		"{\n\"a\": " + nest(600) + "\n}":                                          "limit of 64 levels",
		"---\na: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a]\n---": "over the limit of 4 MiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.60q) = %v, want %q", text, err, want)
		}
	}
}

func nest(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestWhatWouldNotReadBackIsNotWritten(t *testing.T) {
	deep, _ := jsjson.Parse([]byte(nest(maxDepth)))
	for _, doc := range []Document{
		{jsjson.NewObject("a", deep), ""},
		{jsjson.NewObject("a", make([]any, MaxValues)), ""},
		{jsjson.NewObject("a", "b"), strings.Repeat("x", MaxWriteBytes)},
	} {
		if _, err := doc.Encode(); !fault.Is(err, fault.TooLarge) {
			t.Errorf("Encode() = %v, want a refusal at the limit", err)
		}
	}
}

var awkward = []string{
	"", " ", "no", "Yes", "ON", "y", "null", "~", "1.0", "1e3", "007", "0x1F", "1_000", "12:30", ".5", ".nan", "+1", "-", "--- ", "...", "=", "<<",
	"2025-04-10", "2025-04-10T01:02:03Z", "2025-02-30", "a: b", "a:", "a #b", "- x", "? x", "[x]", "{x}", "*x", "&x", "!x", "%x", "@x", "`x", "|", ">",
	"it's", `"q"`, `back\slash`, " pad ", "tab\t", "a\nb", "a\nb\n", "a\nb\n\n", "\na", " a\nb", "a \nb", "a\n  b\n\n# c\n---\n...\nd", "a\r\nb",
	"\x00\x1b\x7f", "\u0085", "a\u2028b", "a\u2029", "\u00a0", "a\u00a0", "a\n\u00a0\nb", "\ufeffa", "\uffff", "🐝", "ß", "潮 汐", strings.Repeat("long key ", 200),
}

func awkwardDocuments() []Document {
	numbers, _ := jsjson.Parse([]byte(`[0, -0.0, 1.0, 1e3, 1E-7, 1e21, 1.5e300, 0.1, 9007199254740993, -123456789012345678901234567890, 5e-324]`))
	shapes, _ := jsjson.Parse([]byte(`[[], {}, [[1, [2]], {"a": {"b": [null, true]}, "c": "x\ny"}], ["x\ny\n"]]`))
	docs := []Document{{jsjson.NewObject("numbers", numbers, "shapes", shapes), ""}}
	for _, s := range awkward {
		docs = append(docs, Document{jsjson.NewObject(s, s, "list", []any{s, jsjson.NewObject(s, []any{s}, "z", s)}), "body"})
	}
	mixed := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward[:len(awkward)-1]), rapid.StringN(0, 3, -1)), 1, 4).Draw(t, "parts"), "")
	})
	for seed := range 300 {
		docs = append(docs, Document{jsjson.NewObject(mixed.Example(seed), mixed.Example(-seed), "\U0010FFFFlast", mixed.Example(seed)), ""})
	}
	return docs
}

// readWithPyYAML cuts each file at its fences as the original does, and exits
// non-zero unless the YAML equals the JSON sent with it, types included.
const readWithPyYAML = `
import json, re, sys, yaml
for case in json.load(sys.stdin):
    block = re.split(r'^-{3,}\s*$', case['file'].strip(), maxsplit=2, flags=re.M)[1]
    for loader in {yaml.SafeLoader, getattr(yaml, 'CSafeLoader', yaml.SafeLoader)}:
        got = yaml.load(block, loader)
        if got != case['want'] or json.dumps(got, sort_keys=True) != json.dumps(case['want'], sort_keys=True):
            sys.exit('%s\nreads as %r' % (case['file'], got))
`

func TestWhatWeWriteReadsBackUnderYAML11(t *testing.T) {
	var cases []any
	for _, doc := range awkwardDocuments() {
		data, err := doc.Encode()
		if err != nil {
			t.Fatalf("%s: %v", Display(doc.Frontmatter), err)
		}
		if diff := cmp.Diff(jsjson.Plain(doc.Frontmatter), jsjson.Plain(mustParse(t, string(data)).Frontmatter)); diff != "" {
			t.Errorf("%s does not read back:\n%s", data, diff)
		}
		cases = append(cases, map[string]any{"file": string(data), "want": doc.Frontmatter})
	}

	pythons := []string{"/usr/bin/python3", "python3"}
	found := slices.IndexFunc(pythons, func(python string) bool { return exec.Command(python, "-c", "import yaml").Run() == nil })
	if found < 0 {
		testkit.Need(t, "Python with PyYAML (Debian's python3-yaml)", exec.ErrNotFound)
	}
	input, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(pythons[found], "-X", "utf8", "-c", readWithPyYAML)
	cmd.Stdin = bytes.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("PyYAML disagrees (%v):\n%s", err, out)
	}
}

func FuzzEncode(f *testing.F) {
	for _, s := range awkward {
		f.Add(s, s)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		key, value = strings.ToValidUTF8(key, "?"), strings.ToValidUTF8(value, "?")
		data, err := Document{jsjson.NewObject(key, value), value}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if doc := mustParse(t, string(data)); doc.Value(key) != value || strings.Join(strings.Fields(doc.Body), "") != strings.Join(strings.Fields(trimBody(value)), "") {
			t.Errorf("%q reads back as %s and %q", data, Display(doc.Frontmatter), doc.Body)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("---\na: &x [1:30, 2026-01-02, {b: .5}]\nc: *x\n---\nbody")
	f.Add("{\n\"a\": 1e3\n}\nbody")
	f.Add(utf16LE("---\r\na: |\r\n  b\r\n---\r\n"))
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := Parse([]byte(text))
		if err != nil {
			if AsParseError(err).Line < 1 {
				t.Errorf("%v names no line", err)
			}
			return
		}
		if data, err := jsjson.Marshal(doc.Frontmatter); err != nil || !json.Valid(data) {
			t.Errorf("the frontmatter is not JSON: %s, %v", data, err)
		}
		if doc.List().Valid != (len(doc.Problems("proposals/a.md")) == 0) {
			t.Error("a list and doctor disagree on whether it is valid")
		}
	})
}
