package term

import (
	"strings"
	"testing"
)

func TestCleanBreaksTheCommandsOfCIServices(t *testing.T) {
	for text, want := range map[string]string{
		"::error::no":                       ": :error::no",
		"ok\n  ::set-output name=a::b":      "ok\n  : :set-output name=a::b",
		"\u00a0:\x1b[0m:\x00add-mask::PASS": "\u00a0: :add-mask::PASS",
		"so ##[error]no":                    "so ## [error]no",
		"###VSO[task.complete]":             "###VSO [task.complete]",
		"##teamcity[buildProblem]":          "##teamcity [buildProblem]",
		"std::vector at ::1, ## Notes [1]":  "std::vector at ::1, ## Notes [1]",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONEscapesACommand(t *testing.T) {
	var out strings.Builder
	const text = `["##[error]"]`
	if n, err := JSON(&out).Write([]byte(text)); n != len(text) || err != nil || out.String() != `["##\u005berror]"]` {
		t.Errorf("wrote %d, %v: %s", n, err, &out)
	}
}
