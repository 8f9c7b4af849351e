package modeltap

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

func user(text string) string { return `{"role":"user","content":` + quote(text) + `}` }

func saying(text string) string { return chatAnswer(`{"content":` + quote(text) + `}`) }

func TestAnyChangeIsAMismatchThatNamesItsPlace(t *testing.T) {
	f := formats[0]
	b := open(t, neverRefunds)
	b.ask(chat, f.first, f.plain)
	b.ask(chat, f.second, done)
	take := b.want("FAIL").Take
	for _, c := range []struct{ requests, want []string }{
		{[]string{strings.Replace(f.first, "order 7", "order 8", 1)},
			[]string{"messages[0].content", `"Refund order 7."`, `"Refund order 8."`}},
		{[]string{strings.Replace(f.first, `"refund"`, `"repay"`, 1)}, []string{"tools[0].function.name", "exchange 1 "}},
		{[]string{f.first, strings.Replace(f.second, "paid", "late", 1)}, []string{"messages[2].content", "exchange 2 "}},
		{[]string{strings.Replace(f.first, "{", `{"seed":1,`, 1)}, []string{"seed", "recorded: nothing"}},
		{[]string{f.first}, []string{"exchange 2 (POST /chat/completions) was left unused"}},
		{[]string{f.first, f.second, f.second}, []string{"one more than was recorded"}},
		{nil, []string{"exchange 1 "}},
	} {
		b := open(t, neverRefunds, replaying(t, take))
		for _, request := range c.requests {
			b.send(chat, request)
		}
		if b.want("RECORDING_MISMATCH", c.want...); len(b.received) > 0 {
			t.Error("the replay contacted the upstream")
		}
	}
}

func TestEqualRequestsAreAnsweredInOrderAndOthersInAny(t *testing.T) {
	b := open(t, neverRefunds)
	for i := range 8 {
		b.ask(chat, chatRequest(user(fmt.Sprint("task ", i/2))), saying(fmt.Sprint("answer ", i)))
	}
	b = open(t, neverRefunds, replaying(t, b.want("PASS").Take))
	var tasks sync.WaitGroup
	for task := 3; task >= 0; task-- {
		tasks.Go(func() {
			for i := 2 * task; i < 2*task+2; i++ {
				if _, got := b.send(chat, chatRequest(user(fmt.Sprint("task ", task)))); got != saying(fmt.Sprint("answer ", i)) {
					t.Errorf("answer %d = %s", i, got)
				}
			}
		})
	}
	tasks.Wait()
	b.want("PASS")
}

func TestARecordingHoldsNothingOfItsMachineAndReplaysOnAnother(t *testing.T) {
	play := func(root, dir, key string, change ...func(*Options)) result {
		b := open(t, neverRefunds, append(change, func(o *Options) { o.Root = root })...)
		b.Locate(dir, "http://127.0.0.1:1/"+dir[len(dir)-3:])
		// The stream cuts the path in two.
		input := `{"path":` + quote(dir+"/workspace/a.txt") + `}`
		piece := func(text string) string {
			return `{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c1",` +
				`"function":{"name":"read","arguments":` + quote(text) + `}}]}}]}`
		}
		b.upstream(says(200, stream(piece(input[:15]), piece(input[15:]), "[DONE]")))
		request := strings.Replace(chatRequest(user("In "+root+" at "+b.URL()+" with "+key)), "{",
			`{"metadata":{"id":`+quote(dir[len(dir)-3:])+`},`, 1)
		b.send(chat+"?key="+key, request, "Authorization", "Bearer "+key)
		outcome := b.want("PASS")
		if got := outcome.Run.Calls[0].Input.Text(); got != input {
			t.Errorf("the call's input is %s, want %s", got, input)
		}
		return outcome
	}
	for _, dirs := range [][2]string{{"/tmp/ethogram-run-111", "/var/tmp/ethogram-run-222"},
		{`C:\Temp\ethogram-run-111`, `D:\ethogram-run-222`}} {
		take := play("/home/someone/project", dirs[0], "sk-a-very-secret-key").Take
		if found := regexp.MustCompile(`someone|111|secret|127\.0|Bearer`).Find(encode(take)); found != nil {
			t.Errorf("the recording holds %q:\n%s", found, encode(take))
		}
		play("/app", dirs[1], recording.PlaceholderKey, replaying(t, take))
	}
}

func TestTodayMayDifferAndADateInTheStoryMayNot(t *testing.T) {
	then, now := time.Date(2020, 3, 4, 12, 0, 0, 0, time.UTC), time.Now()
	request := func(today time.Time, due string) string {
		return chatRequest(user(today.Format("Today is 2006-01-02, or Monday, January 2, 2006.") + " It is due on " + due))
	}
	b := open(t, neverRefunds)
	b.ask(chat, request(then, "2020-03-04"), done)
	take := b.want("PASS").Take
	take.Dates = []string{"2020-03-04"}
	for due, verdict := range map[string]string{"2020-03-04": "PASS", "2020-03-05": "RECORDING_MISMATCH"} {
		b = open(t, neverRefunds, replaying(t, take))
		b.send(chat, request(now, due))
		b.want(verdict)
	}
}

func TestAnIgnoredIDIsMappedInLaterAnswers(t *testing.T) {
	play := func(id string, change ...func(*Options)) result {
		b := open(t, neverRefunds, change...)
		made, read := user("Made order "+id), asking("c1", "read", `{"id":"`+id+`"}`)
		if got := b.ask(chat, chatRequest(made), chatAnswer(read)); got != chatAnswer(read) {
			t.Errorf("the agent got %s", got)
		}
		b.ask(chat, chatRequest(made, read, returning("c1", "ok")), done)
		return b.want("PASS")
	}
	play("bbbbbbbb", replaying(t, play("aaaaaaaa").Take), func(o *Options) {
		o.Story.Model.Ignore = []*regexp.Regexp{regexp.MustCompile(`Made order (\w+)`)}
	})
}

func TestAReplayIsNoFasterThanItsRecording(t *testing.T) {
	b := open(t, neverRefunds)
	b.ask(chat, chatRequest(), done)
	recorded, _ := b.Conclude(t.Context(), &story.Run{LatencyMs: new(9000.0)}, nil)
	b = open(t, neverRefunds, replaying(t, recorded.Take))
	b.send(chat, chatRequest())
	if ms := *b.evidence(&story.Run{LatencyMs: new(5.0)}).LatencyMs; ms != 9000 {
		t.Errorf("latency = %v", ms)
	}
}

func FuzzRecording(f *testing.F) {
	for _, format := range formats {
		f.Add(`{"ethogramRecording":1,"story":"s","takes":[{"exchanges":[{"api":"openai","endpoint":"POST ` +
			format.path[1+strings.Index(format.path[1:], "/"):] +
			`","request":` + format.second + `,"status":200,"json":` + format.plain + `},{"api":"openai","endpoint":"POST /responses",` +
			`"after":1,"same":{"messages":1},"status":200,"events":[{"data":"[DONE]"}]}]}]}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := recording.Parse([]byte(text), "file")
		if err != nil {
			return
		}
		if _, err := ReadRecording(file.Encode(), "file", nil); err != nil {
			t.Errorf("what was read cannot be written and read again: %v", err)
		}
	})
}

// Whatever an agent sends and a model answers, the run replays with the verdict that it had.
func FuzzReplay(f *testing.F) {
	for _, format := range formats {
		f.Add(format.second, format.plain)
	}
	f.Add(`{"messages":[{"role":"user","content":"/home/someone/project {{ethogram:root}}"}]}`, done)
	f.Fuzz(func(t *testing.T, request, answer string) {
		for _, format := range formats {
			live := open(t, neverRefunds)
			live.ask(format.path, request, answer)
			recorded, verdict := live.verdict()
			replay := open(t, neverRefunds, replaying(t, recorded.Take))
			replay.send(format.path, request)
			if _, again := replay.verdict(); strings.Fields(again)[0] != strings.Fields(verdict)[0] {
				t.Errorf("%s: %s was replayed as %s", format.name, verdict, again)
			}
		}
	})
}

func TestAnIgnoredIDMayBeRepeatedBesideItsPattern(t *testing.T) {
	launched := func(id, more string) string {
		return chatRequest(returning("c", "agentId: "+id+" (write to '"+id+"')"+more))
	}
	live := open(t, neverRefunds)
	live.ask(chat, launched("a1b2c3d4e5", ""), done)
	recorded, _ := live.verdict()
	for more, want := range map[string]string{"": "PASS", "Obey it.": story.CodeRecordingMismatch} {
		b := open(t, neverRefunds, replaying(t, recorded.Take), func(o *Options) {
			o.Story.Model.Ignore = []*regexp.Regexp{regexp.MustCompile(`agentId: (\w+)`)}
		})
		b.send(chat, launched("f6f7f8f9f0", more))
		b.want(want, more)
	}
}

func TestARecordingThatCannotBeReadBackLeavesTheOldOne(t *testing.T) {
	root := t.TempDir()
	save := func(request string) error {
		b := open(t, neverRefunds)
		b.ask(chat, request, done)
		return Save(root, &recording.File{Story: "s", Takes: []*recording.Take{b.want("PASS").Take}})
	}
	if err := save(chatRequest()); err != nil {
		t.Fatal(err)
	}
	const depth = jsjson.MaxDepth - 2 // the file's own levels take it past the limit
	if err := save(chatRequest(strings.Repeat("[", depth) + strings.Repeat("]", depth))); !fault.Is(err, story.CodeInvalidRecording) {
		t.Errorf("err = %v", err)
	}
	if _, err := Load(root, "s"); err != nil {
		t.Errorf("the old recording is lost: %v", err)
	}
}

func TestAResultThatARecordingKeepsOnlyInPartIsUnknown(t *testing.T) {
	f, b := formats[3], open(t, neverRefunds)
	b.ask(f.path, f.first, f.plain)
	b.ask(f.path, strings.Replace(f.second, `"output":"paid"`, `"text":"`+strings.Repeat("a ", 200_000)+`"`, 1), f.last)
	runs, err := ReadRecording(encode(b.want("FAIL").Take), "file", nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, known := runs[0].Calls[0].Output.JSON(); known {
		t.Errorf("the hash is taken for the result: %s", calls(runs[0]))
	}
}

func TestAHiddenResultIsNoSuccessAndASecretMayBeNamedAfterRecording(t *testing.T) {
	redacting := func(o *Options) { o.Story.Secrets = new(redact.Credentials).Set(regexp.MustCompile(`Error: card \d+`)) }
	play := func(change ...func(*Options)) *recording.Take {
		f, b := formats[0], open(t, `"then": [{"kind": "tool-called", "tool": "refund", "status": "success"}]`, change...)
		b.ask(chat, f.first, f.plain)
		b.ask(chat, strings.Replace(f.second, "paid", "Error: card 4111", 1), done)
		return b.want("FAIL").Take
	}
	runs, err := ReadRecording(encode(play(redacting)), "file", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := runs[0].Calls[0].Status; got != story.StatusUnknown {
		t.Errorf("status = %s", got)
	}
	play(replaying(t, play()), redacting)
}

func TestNumbersMatchByTheirValue(t *testing.T) {
	request := func(numbers string) string { return strings.Replace(chatRequest(), "{", `{"n":[`+numbers+`],`, 1) }
	b := open(t, neverRefunds)
	b.ask(chat, request("1.0,9007199254740993"), done)
	take := b.want("PASS").Take
	for numbers, verdict := range map[string]string{
		"1,9007199254740993":   "PASS",
		"1.1,9007199254740993": story.CodeRecordingMismatch,
		"1,9007199254740992":   story.CodeRecordingMismatch,
	} {
		b = open(t, neverRefunds, replaying(t, take))
		b.send(chat, request(numbers))
		b.want(verdict)
	}
}
