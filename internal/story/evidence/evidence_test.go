package evidence

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
)

func value(text string) story.Value {
	if v, ok := story.ParseText(text); ok {
		return story.Known(v)
	}
	return story.Known(text)
}

// play records one event of a script each millisecond, on the model's side or the tools':
//
//	user TEXT | answer NAME ARGS [NAME ARGS]... | result N OUTPUT | run NAME ARGS | return N OUTPUT
func play(t *testing.T, script string) (asked, ran *story.Run) {
	t.Helper()
	model, tools := New(Live), New(Live)
	for i, event := range strings.Split(script, "; ") {
		words, now := strings.Fields(event), story.Timestamp(time.UnixMilli(int64(i)))
		var err error
		switch words[0] {
		case "user":
			model.User(words[1])
			tools.User(words[1])
		case "answer":
			answer := model.Answer(false)
			for j := 1; j < len(words); j += 2 {
				_, err = model.Ask(answer, story.Call{Name: words[j], Input: value(words[j+1]), StartedAt: now})
			}
		case "run":
			_, err = tools.Start(story.Call{Name: words[1], Input: value(words[2]), StartedAt: now})
		case "result":
			err = model.Finish(CallRef(words[1][0]-'0'), Unflagged(words[2], nil), now, nil)
		case "return":
			err = tools.Finish(CallRef(words[1][0]-'0'), Unflagged(words[2], nil), now, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return model.Run(), tools.Run()
}

// outline lists the calls, with | before one that started after all those before it had ended.
func outline(run *story.Run) string {
	var words []string
	ended := 0
	for _, c := range run.Calls {
		if ended > 0 && ended < c.Start {
			words = append(words, "|")
		}
		ended = max(ended, c.End, c.Start+1)
		words = append(words, fmt.Sprintf("%s%s:%s", c.Name, c.Input.Text(), c.Status))
	}
	for _, gap := range run.Gaps {
		words = append(words, string(gap.Kind))
	}
	return strings.Join(words, " ")
}

func TestMergeCountsEachCallOnce(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"asked for together, run in turn", "answer a {} b {}; run a {}; return 0 ok; run b {}; return 1 ok; result 0 ok; result 1 ok",
			"a{}:success b{}:success"},
		{"hosts' prefixes", "answer mcp__ethogram__a {} ethogram_b {} request_a {}; run a {}; run b {}; return 0 ok; return 1 ok",
			"mcp__ethogram__a{}:success mcp__ethogram__b{}:success request_a{}:unknown"},
		{"refused, then asked for again", "answer a {}; result 0 refused; answer a {}; run a {}; return 0 Error; result 1 Error",
			"a{}:success | a{}:error"},
		{"the code's own calls", "run x {}; return 0 ok; answer a {}; run a {}; return 1 ok; result 0 ok; run y {}; return 2 ok; answer b {}",
			"x{}:success | a{}:success | y{}:success | b{}:unknown"},
		{"the same call, before it was asked for", "run a {}; return 0 ok; answer a {}; result 0 ok", "a{}:success | a{}:success"},
		{"run in another order", `answer a {"n":1} a {"n":2}; run a {"n":2}; return 0 Error; run a {"n":1}; return 1 ok`,
			`a{"n":1}:success a{"n":2}:error`},
		{"a default added", `answer a {}; run a {"n":1}; return 0 ok`, `a{"n":1}:success`},
		{"an argument changed", `answer a {"n":2}; run a {"n":1}; return 0 ok`, `a{"n":1}:success requested`},
		{"the two disagree", "answer a {}; run a {}; return 0 ok; result 0 Error", "a{}:unknown"},
		{"another turn", "user hi; answer a {}; user again; run a {}; return 0 ok", "a{}:unknown | a{}:success"},
	} {
		asked, ran := play(t, c.script)
		before := outline(asked) + outline(ran)
		merged := Merge(asked, ran)
		if got := outline(merged); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		if outline(asked)+outline(ran) != before {
			t.Errorf("%s: a source was changed", c.name)
		}
		for _, m := range merged.Messages {
			for _, call := range merged.Calls {
				if len(m.CallIDs) > 0 && call.ID == m.CallIDs[0] && call.Start != m.At {
					t.Errorf("%s: %s starts at %d, and its answer is at %d", c.name, call.ID, call.Start, m.At)
				}
			}
		}
	}
}

func TestOneRuleForStatus(t *testing.T) {
	const success, failure, doubt = story.StatusSuccess, story.StatusError, story.StatusUnknown
	for output, want := range map[string][2]story.Status{ // beside a success flag, and with no flag
		`Refund issued.`: {success, success}, `[1]`: {success, success}, `null`: {success, success},
		`{"error":null}`: {success, success}, `{"error":false}`: {success, success}, `{"error":0}`: {success, success},
		`{"error":""}`: {success, success}, `{"error":[]}`: {success, success}, `{'error': None}`: {success, success},
		`{"error":"HTTP 500"}`: {doubt, failure}, `{"error":{"code":1}}`: {doubt, failure}, `{"isError":true}`: {doubt, failure},
		`{'error': 'HTTP 500'}`: {doubt, doubt}, `Error: no`: {success, failure},
		`{"content":[{"type":"text","text":"no"}],"isError":true}`: {failure, failure},
	} {
		parsed, _ := value(output).JSON()
		for _, v := range []any{output, parsed} {
			if got := [2]story.Status{Flagged(v, false).Status, Unflagged(v, nil).Status}; got != want {
				t.Errorf("%s as %T: got %v, want %v", output, v, got, want)
			}
		}
	}
}

func TestEachLimitEndsTheRun(t *testing.T) {
	for _, limits := range []Limits{{Calls: 1}, {Bytes: 5}, {Values: 1}} {
		r, call := New(limits), story.Call{Name: "f", Input: story.Known("text")}
		_, atLimit := r.Start(call)
		if _, past := r.Start(call); atLimit != nil || !fault.Is(past, story.CodeProjectPayloadTooLarge) {
			t.Errorf("%+v gives %v, then %v", limits, atLimit, past)
		}
	}
}

func TestConcurrentCallsGetTheirOwnIdsAndReadings(t *testing.T) {
	r := New(Live)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			ref, _ := r.Start(story.Call{ID: "same", Name: "f"})
			_ = r.Finish(ref, Flagged("ok", false), "", nil)
			r.Run()
		})
	}
	group.Wait()
	seen := map[any]bool{}
	for _, c := range r.Run().Calls {
		seen[c.ID], seen[c.Start], seen[c.End] = true, true, true
	}
	if len(seen) != 60 {
		t.Errorf("%d distinct ids and readings, want 60", len(seen))
	}
}

func TestAppendPutsEachPartInItsTurn(t *testing.T) {
	part, _ := play(t, "answer a {}; result 0 ok")
	r := New(Live)
	for _, said := range []string{"one", "two"} {
		r.User(said)
		if err := r.Append(part); err != nil {
			t.Fatal(err)
		}
	}
	run := r.Run()
	last, answer := run.Calls[1], run.Messages[3]
	if outline(run) != "a{}:success | a{}:success" || last.Turn != 2 || *last.UserSaid != "two" ||
		answer.CallIDs[0] != last.ID || answer.At != last.Start || last.ID == run.Calls[0].ID {
		t.Errorf("run = %+v", run)
	}
}

func TestAPreviewDecidesNothing(t *testing.T) {
	const preview = savedElsewhere + "\nOutput too large"
	if got := Flagged(preview, false).Output; got != story.Unreadable(preview) {
		t.Errorf("the result is %+v", got)
	}
}

func TestAFailureShowsInAFrameworksOwnWords(t *testing.T) {
	for output, want := range map[string]string{
		"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\nno": `error "no"`,
		"Exit code: 0\nOutput:\nError count: 0":                                        `success "Error count: 0"`,
		"Process running with session ID 4\nOutput:\n":                                 `unknown ""`,
		`{"output":"no","metadata":{"exit_code":2}}`:                                   `error "no"`,
		"Tool execution was not approved.":                                             `error "Tool execution was not approved."`,
		"No such city. Fix the errors and try again.":                                  `error "No such city. Fix the errors and try again."`,
		"Process the refund\nOutput is on the way":                                     `success "Process the refund\nOutput is on the way"`,
	} {
		if result := Unflagged(output, nil); string(result.Status)+" "+result.Output.Text() != want {
			t.Errorf("%q is %s %s, want %s", output, result.Status, result.Output.Text(), want)
		}
	}
	if got := Flagged(`"{\"error\":\"HTTP 500\"}"`, false).Status; got != story.StatusUnknown {
		t.Errorf("an error that was encoded twice is %s", got)
	}
}
