package server

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for _, c := range []struct {
		options      Options
		secret, want string
	}{
		{Options{Host: "::1"}, "", ""},
		{Options{Host: "LocalHost"}, "", ""},
		{Options{Host: "0.0.0.0"}, "", "needs a token"},
		{Options{Host: "notes.test"}, "", "needs a token"},
		{Options{Host: "0.0.0.0"}, "s", ""},
		{Options{Host: "0.0.0.0", NoAuth: true}, "", ""},
		{Options{Host: "0.0.0.0", NoAuth: true}, "s", "contradicts"},
	} {
		c.options.Port = "0"
		_, _, err := (&Server{options: c.options}).checkHTTP(c.secret)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v with token %q: got %v, want %q", c.options, c.secret, err, c.want)
		}
	}
}

var badTokenFiles = map[string]string{
	"":                                        "It should hold a list like",
	"hunter2":                                 "must be an object",
	"hunter2: read_only":                      "tokens.yaml:1:1: tokens: is required",
	"tokens: [hunter2]":                       "tokens[0]: must be an object",
	"tokens: [{client: a, hunter2}]":          "unknown key",
	"tokens: [{hunter2, hunter2}]":            "tokens.yaml:1:",
	"tokens: [{token: *hunter2}]":             "an alias has no anchor",
	"tokens: [{token: !hunter2 }]":            "put the value in quotes",
	"tokens: [{client: a, token: hunter2 x}]": "tokens[0].token: must match",
	"tokens: [{client: a, token: hunter2, scope: read_write}]":           "higher than the server's",
	"tokens: [{client: a, token: hunter2}, {client: b, token: hunter2}]": "tokens[1]: an earlier entry has the same token",
}

func TestABadTokensFileIsExplainedWithoutQuotingIt(t *testing.T) {
	for text, want := range badTokenFiles {
		_, err := readTokens(filepath.Join(testkit.Write(t, t.TempDir(), map[string]string{"tokens.yaml": text}), "tokens.yaml"), scopeReadOnly)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q and no secret", text, err, want)
		}
	}
}

func TestTheExampleInTheTokensErrorIsAccepted(t *testing.T) {
	read := func(text string) ([]token, error) {
		return readTokens(filepath.Join(testkit.Write(t, t.TempDir(), map[string]string{"t.yaml": text}), "t.yaml"), scopeReadOnly)
	}
	_, err := read("")
	_, example, _ := strings.Cut(fault.From(err).Remedy, "\n")
	if tokens, err := read(example); len(tokens) != 1 {
		t.Errorf("%s\ngives %v", example, err)
	}
}

func FuzzTokens(f *testing.F) {
	for text := range badTokenFiles {
		f.Add(text)
	}
	f.Add("tokens: [{client: a, token: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := readTokens(filepath.Join(testkit.Write(t, t.TempDir(), map[string]string{"t.yaml": text}), "t.yaml"), scopeReadOnly)
		if err == nil && len(tokens) == 0 {
			t.Errorf("%q would leave the server open", text)
		}
		for _, token := range tokens {
			if token.caller.Tier != tierOf(scopeReadOnly) || token.hash == newToken("", token.caller).hash {
				t.Errorf("%q grants too much", text)
			}
		}
	})
}
