package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestTheRealAISDK(t *testing.T) {
	cmd := exec.Command("node", "--input-type=module", "-e", testkit.Read(t, "testdata", "aisdk.mjs"))
	cmd.Dir = filepath.Dir(testkit.Node(t))
	out := testkit.Run(t, cmd)
	want := []string{`
a find {"id":7} success {"total":900} 1-2
b approve {"id":7} error _ 1-3
final Not approved.
tokens 30`, `
a find {"id":7} success {"total":900} 1-2
b approve {"id":7} error "away" 1-3
final Not approved.`, `
a find {"id":7} success "{\"total\":900}"
b approve {"id":7} error _
final Not approved.
tokens 30`}
	var got []string
	for line := range lines(strings.NewReader(out.Stdout), "node", Options{}) {
		if line.Err != nil {
			t.Fatal(line.Err, out.Stderr)
		}
		got = append(got, "\n"+outline(line.Run))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestTheRealAgentsSDKAndLangGraph(t *testing.T) {
	cmd := exec.Command("node", "--input-type=module", "-e", testkit.Read(t, "testdata", "frameworks.mjs"))
	cmd.Dir = filepath.Dir(testkit.Node(t))
	out := testkit.Run(t, cmd)
	const rule = `{kind: tool-order, mode: exact, calls: [{together: [{tool: find, args: {id: 7}, result: {total: 900}, userSaid: Refund},
  {tool: approve, status: error}]}]}, {kind: response, contains: Not approved.}`
	var got []string
	for line := range strings.Lines(out.Stdout) {
		got = append(got, verdicts(t, rule, line, Options{}))
	}
	if !slices.Equal(got, slices.Repeat([]string{"PASS"}, 6)) {
		t.Errorf("got %v\n%s%s", got, out.Stdout, out.Stderr)
	}
}

// publicRecording returns a public recording. They are not part of this repository;
// docs/story/methods.md says where each comes from.
func publicRecording(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("ETHOGRAM_TEST_TRACES")
	if dir == "" {
		t.Skip("set ETHOGRAM_TEST_TRACES to a folder of public recordings to run this test")
	}
	return testkit.Read(t, dir, name)
}

func TestPublicRecordings(t *testing.T) {
	for name, want := range map[string]string{
		"claude-code-stream.jsonl": "[Agent success Bash success] 60458 tokens, a final response",
		"anthropic-response.json":  "[get_weather unknown get_time unknown] 833 tokens",
		"openai-response.json":     "[get_temperature unknown get_humidity unknown] 197 tokens",
		"jaeger.json":              "[helm_list_releases success] 3906 tokens, a final response",
		"atif.json":                "[str_replace_editor success finish unknown] 300 tokens",
		"otlp-tempo.json":          "[helm_list_releases success] 4777 tokens, a final response",
	} {
		run, err := Read(strings.NewReader(publicRecording(t, name)), name, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var calls []string
		for _, c := range run.Calls {
			calls = append(calls, c.Name, string(c.Status))
			if !strings.HasPrefix(c.Input.Text(), "{") {
				t.Errorf("%s: the input of %s is %q", name, c.Name, c.Input.Text())
			}
		}
		got := fmt.Sprint(calls, " ", *run.Usage.Total, " tokens")
		if run.FinalResponse != nil {
			got += ", a final response"
		}
		if got != want || run.Usage.Partial || len(run.Gaps) > 0 {
			t.Errorf("%s: got %s (%+v, gaps %v), want %s", name, got, run.Usage, run.Gaps, want)
		}
	}
}

var airlineWrites = []any{
	"book_reservation", "cancel_reservation", "send_certificate",
	"update_reservation_baggages", "update_reservation_flights", "update_reservation_passengers",
}

// airlineStory demands exactly a task's expected writes, each of them successful.
// field is the filter that compares their arguments.
func airlineStory(t *testing.T, task object, field string) *story.Story {
	var writes []any
	for _, action := range task.List("expected_actions") {
		if name := asObject(action).Text("name"); slices.Contains(airlineWrites, any(name)) {
			writes = append(writes, jsjson.NewObject("tool", name, field, asObject(action).First("kwargs"), "status", "success"))
		}
	}
	count := json.Number(fmt.Sprint(len(writes)))
	then := []any{jsjson.NewObject("kind", "tool-called", "tool", airlineWrites, "status", "success", "min", count, "max", count)}
	if writes != nil {
		then = append(then, jsjson.NewObject("kind", "tool-order", "mode", "any-order", "calls", writes))
	}
	expectations, problems := story.ParseThen(jsjson.NewObject("then", then))
	if problems != nil {
		t.Fatal(problems)
	}
	return &story.Story{Expectations: expectations}
}

func TestTauAirlineAgreesWithItsRewards(t *testing.T) {
	for _, field := range []string{"exactArgs", "args"} {
		t.Run(field, func(t *testing.T) { checkAirline(t, field) })
	}
}

func checkAirline(t *testing.T, field string) {
	data := publicRecording(t, "tau-airline.jsonl")
	tasks := strings.Split(data, "\n")
	agreed, runs, calls := 0, 0, 0
	for line := range lines(strings.NewReader(data), "tau-airline.jsonl", Options{}) {
		parsed, err := jsjson.Parse([]byte(tasks[line.Line-1]))
		if err = cmp.Or(line.Err, err); err != nil {
			t.Fatal(err)
		}
		task := asObject(parsed)
		evaluation, err := story.Evaluate(airlineStory(t, task, field), line.Run)
		if err != nil {
			t.Fatal(err)
		}
		runs, calls = runs+1, calls+len(line.Run.Calls)
		if reward := *task.Amount("reward"); (evaluation.Verdict == story.Pass) == (reward == 1) {
			agreed++
		} else {
			t.Logf("task %v, trial %v: %s, but the reward is %v", task.First("task_id"), task.First("trial"), evaluation.Verdict, reward)
		}
	}
	t.Logf("%d of %d runs agree", agreed, runs)
	if runs != 100 || calls != 621 || agreed < 97 {
		t.Errorf("%d runs with %d calls, of which %d agree; want 100, 621 and at least 97", runs, calls, agreed)
	}
}
