//go:build unix

package runner_test

import (
	"testing"

	"github.com/ethogram/ethogram/internal/story/runner"
)

func TestHideRoot(t *testing.T) {
	for _, tt := range []struct{ root, text, want string }{
		{"/no/such", "open '/no/such/a.json' in /no/such:/no/such", "open 'a.json' in .:."},
		{"/no/such", `{"lines":"\n/no/such/a"}`, `{"lines":"\na"}`},
		{"/no/Mé (50%)", "file:///no/M%C3%A9%20(50%25)/a.js and /no/Mé (50%)/b.js", "a.js and b.js"},
		{"/nosuch", "POST /nosuchthing, src/nosuch/a, ./nosuch and /nosuch/b", "POST /nosuchthing, src/nosuch/a, ./nosuch and b"},
		{"/nosuch", "at file:///nosuch/a.js", "at a.js"},
		{"/", "/a/b", "/a/b"},
	} {
		if got := runner.New(tt.root, runner.Options{}).HideRoot(tt.text); got != tt.want {
			t.Errorf("in %s, HideRoot(%q) = %q, want %q", tt.root, tt.text, got, tt.want)
		}
	}
}
