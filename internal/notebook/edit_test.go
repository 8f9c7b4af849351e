package notebook

import (
	"strings"
	"testing"
)

var edits = []struct{ name, before, after string }{
	{"plain", "a: 1.10\nstatus:   old  # why\nb: 017\n", "a: 1.10\nstatus:   new  # why\nb: 017\n"},
	{"single quotes", "status: 'it''s' # c\n", "status: 'new' # c\n"},
	{"double quotes", "\"status\": \"a \\\" \n  b\" # c\n", "\"status\": \"new\" # c\n"},
	{"empty", "status:\nb: 1\n", "status: new\nb: 1\n"},
	{"empty before a comment", "status:  # unset\nb: 1\n", "status: new  # unset\nb: 1\n"},
	{"on the next line", "status:\n  old\nb: 1\n", "status:\n  new\nb: 1\n"},
	{"block", "status: >\n  a\n  b\n\n# about b\nb: 1\n", "status: new\n\n# about b\nb: 1\n"},
	{"list", "b: 1\nstatus:\n- a\n- b\n", "b: 1\nstatus: new\n"},
	{"absent", "a: 1\n# last\n", "a: 1\n# last\nstatus: new\n"},
	{"indented", "  a: 1\n", "  a: 1\n  status: new\n"},
	{"repeated", "status: a\nstatus: b\n", "status: a\nstatus: new\n"},
	{"nested namesake", "a:\n  status: x\nt: |\n  status: y\nstatus: old\n", "a:\n  status: x\nt: |\n  status: y\nstatus: new\n"},
	{"alias", "a: &s old\nstatus: *s\n", "a: &s old\nstatus: new\n"},
	{"anchor in use", "status: &s old\na: *s\n", "status: &s old\na: *s\nstatus: new\n"},
	{"an anchor and a comment", "status: &s old # c\n", "status: new # c\n"},
	{"a block and a comment", "status: >- # c\n  old\n", "status: new # c\n"},
	{"merged", "<<: {status: old}\n", "<<: {status: old}\nstatus: new\n"},
	{"flow", "{é: ü, status: old}\n", "{é: ü, status: \"new\"}\n"},
	{"after a line separator", "a: 'x\u2028  y'\nstatus: old\n", "a: 'x\u2028  y'\nstatus: new\n"},
	{"already so", "status: \"new\"\n", "status: \"new\"\n"},
}

func TestSetFieldChangesNothingElse(t *testing.T) {
	saved := map[string]func(string) string{
		"LF":     func(s string) string { return s },
		"CRLF":   func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": utf16LE,
	}
	for _, edit := range edits {
		for form, save := range saved {
			file := func(block string) string { return save("\n---\n" + block + "---\nstatus: body  \n\n") }
			got, err := SetField([]byte(file(edit.before)), "status", "new")
			if want := file(edit.after); err != nil || string(got) != want {
				t.Errorf("%s, %s: got %q, %v; want %q", edit.name, form, got, err, want)
			}
		}
	}
}

func TestSetFieldKeepsJSONAndTypes(t *testing.T) {
	for _, c := range []struct{ before, value, after string }{
		{"{\n  \"a\": 1,\n  \"k\": null\n}\nb", "x", "{\n  \"a\": 1,\n  \"k\": \"x\"\n}\nb"},
		{"{\n  \"a\": 1\n}\nb", "x", "{\n  \"k\": \"x\",\n  \"a\": 1\n}\nb"},
		{"---\nk: null\n---", "2025", "---\nk: '2025'\n---"},
		{"---\nk: 'x'\n---", "", "---\nk: null\n---"},
	} {
		if got, err := SetField([]byte(c.before), "k", c.value); err != nil || string(got) != c.after {
			t.Errorf("SetField(%q, %q) = %q, %v; want %q", c.before, c.value, got, err, c.after)
		}
	}
}

func FuzzSetField(f *testing.F) {
	for _, edit := range edits {
		f.Add(edit.before, "new")
	}
	f.Fuzz(func(t *testing.T, block, value string) {
		data := []byte("---\n" + block + "\n---\nbody")
		edited, err := SetField(data, "status", value)
		if err != nil {
			return
		}
		before, after := mustParse(t, string(data)), mustParse(t, string(edited))
		if after.Text("status") != value || after.Body != before.Body {
			t.Errorf("%q became %q", data, edited)
		}
		for _, key := range before.Frontmatter.Keys() {
			if key != "status" && before.Text(key) != after.Text(key) {
				t.Errorf("%s changed when %q became %q", key, data, edited)
			}
		}
	})
}
