package redact

import (
	"encoding/json"
	"regexp"
	"testing"
)

func personal() *Set {
	var patterns []*regexp.Regexp
	for _, text := range []string{`[\w.+-]+@[\w-]+\.[\w.]+`, `\b\d{16}\b`, `Zoë \w+`, `"ssn": ?"[^"]+"`, `why: .*`, `tok_\w+`} {
		patterns = append(patterns, regexp.MustCompile(text))
	}
	return new(Credentials).Set(patterns...)
}

func TestPatternsReadEscapesAndLeaveJSONValid(t *testing.T) {
	for text, want := range map[string]string{
		`{"card": 4111111111111111, "n": 2}`:                `{"card": "[redacted]", "n": 2}`,
		`{"a": "Hi\nbob@example.com\n4111111111111111\n"}`:  `{"a": "Hi\n[redacted]\n[redacted]\n"}`,
		`["\u00e9 Zo\u00eb Smith \ud83d\ude00"]`:            `["\u00e9 [redacted] \ud83d\ude00"]`,
		`{"code": "x\n@app.route"}`:                         `{"code": "x\n@app.route"}`,
		`{"in": "{\"c\": 4111111111111111, \"d\": \"e\"}"}`: `{"in": "{\"c\": \"[redacted]\", \"d\": \"e\"}"}`,
		`{"a": 1, "ssn": "123", "b": 2}`:                    `{"a": 1, "[redacted]": "[redacted]", "b": 2}`,
		`{"a": "why: no", "b": 2}`:                          `{"a": "[redacted]", "[redacted]": "[redacted]"}`,
		`{"path": "C:\\tok_abc"}`:                           `{"path": "C:\\[redacted]"}`,
		`C:\tok_abc`:                                        `C:\[redacted]`,
		`it is "x\\n4111111111111111"`:                      `it is "x\\n[redacted]"`,
		"card \x1b[33m4111111111111111\x1b[39m.":            "card \x1b[33m[redacted].",
	} {
		if got := personal().Text(text); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", text, got, want)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add(`{"a": "why: \ud83d\nb@c.d", "in": "[4111111111111111, \"\\\\\"]", "ssn": ""}`)
	set := personal()
	f.Fuzz(func(t *testing.T, text string) {
		if hidden := set.Text("[" + text + "]"); json.Valid([]byte("["+text+"]")) && !json.Valid([]byte(hidden)) {
			t.Errorf("[%s] became %s", text, hidden)
		}
	})
}
