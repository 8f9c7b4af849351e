package term

import "testing"

func TestWordsCanBePasted(t *testing.T) {
	for _, c := range []struct{ text, posix, windows string }{
		{"trees/a.json", "trees/a.json", "trees/a.json"},
		{`C:\notes`, `'C:\notes'`, `C:\notes`},
		{`C:\Zoë's notes`, `'C:\Zoë'\''s notes'`, `"C:\Zoë's notes"`},
		{`it's "$HOME"`, `'it'\''s "$HOME"'`, `'it''s "$HOME"'`},
		{"a,b", "a,b", `"a,b"`},
		{"", "''", `""`},
	} {
		if posix, windows := posixWord(c.text), windowsWord(c.text); posix != c.posix || windows != c.windows {
			t.Errorf("%s: got %s and %s, want %s and %s", c.text, posix, windows, c.posix, c.windows)
		}
	}
}
