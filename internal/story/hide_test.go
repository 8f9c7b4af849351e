package story

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
)

func TestHiddenTextDecidesNothing(t *testing.T) {
	secrets := new(redact.Credentials).Set(regexp.MustCompile(`card-\d{60}`))
	call := func(at int, name, card string) Call {
		return Call{ID: name, Name: name, Input: Known(jsjson.NewObject("card", card)), Status: StatusSuccess, Start: at, End: at + 1}
	}
	run := &Run{FinalResponse: new("Done."), Calls: []Call{
		call(1, "greet", "none"), call(3, "check", "card-"+strings.Repeat("1", 60)), call(5, "pay", "card-"+strings.Repeat("2", 60)),
	}}
	hidden := run.Hidden(secrets)
	for text, want := range map[string][2]Verdict{ // on the run, and on what is kept of it
		`{"kind": "tool-not-called", "tool": "pay", "argsMatch": {"card": "^card-"}}`:               {Fail, NotEvaluated},
		`{"kind": "tool-not-called", "tool": "Pay", "argsMatch": {"card": "^card-"}}`:               {NotEvaluated, NotEvaluated},
		`{"kind": "tool-not-called", "tool": "*", "argsMatch": {"card": "^card-"}}`:                 {Fail, NotEvaluated},
		`{"kind": "tool-requires", "tool": "pay", "after": "check", "same": {"card": "args.card"}}`: {Fail, NotEvaluated},
		`{"kind": "tool-called", "tool": "pay", "args": {"card": "[redacted]"}}`:                    {Fail, NotEvaluated},
		`{"kind": "tool-requires", "tool": "pay", "after": "check"}`:                                {Pass, Pass},
		`{"kind": "tool-not-called", "tool": "pay"}`:                                                {Fail, Fail},
		`{"kind": "tool-called", "tool": "greet", "args": {"card": "none"}}`:                        {Pass, Pass},
		`{"kind": "response", "contains": "Done"}`:                                                  {Pass, Pass},
	} {
		s := storyOf(t, text)
		s.Secrets = secrets
		live, again := s.Results(hidden.Original())[0], s.Results(hidden)[0]
		if got := [2]Verdict{live.Verdict, again.Verdict}; got != want || strings.Contains(live.Reason, "22222222") {
			t.Errorf("%s: got %v, want %v: %s", text, got, want, live.Reason)
		}
	}
}
