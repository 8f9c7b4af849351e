package trials_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior/trials"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func ethogram(t *testing.T, dir string, code int, args ...string) string {
	t.Helper()
	out := testkit.Run(t, testkit.Command(t, dir, args...))
	if out.Code != code {
		t.Fatalf("%v: want exit %d, got %+v", args, code, out)
	}
	return out.Stdout + out.Stderr
}

// loot returns the arguments that play loot.html for a fifth of a second.
func loot(t *testing.T, more ...string) []string {
	return append([]string{testdata("loot.yaml"), "--url", serve(t, "testdata") + "/loot.html",
		"--sensor", "gold=gold", "--for", "200ms"}, more...)
}

// emptyChest is the only seed from 61 to 90 on which loot.html has its bug.
const emptyChest = 79

func TestARareBugIsCaughtAndItsCommandRepeatsIt(t *testing.T) {
	t.Parallel()
	seeds := fmt.Sprintf("%d-%d", emptyChest-1, emptyChest+1)
	if *repeats > 2 {
		seeds = "61-90"
	}
	dir := t.TempDir()
	report, code := run(t, dir, loot(t, "--seeds", seeds, "--set", "pause=0", "--fail-on-page-error", "--report", "junit=out/trials.xml")...)
	failed := slices.DeleteFunc(report.Variants[0].Trials, func(trial trials.Trial) bool { return !trial.Amiss() })
	if code != 1 || len(failed) != 1 || failed[0].Seed != emptyChest {
		t.Fatalf("exit %d, and these failed: %+v", code, failed)
	}
	bug := failed[0]
	has(t, bug.Reason, "TypeError", "loot.html:8")
	has(t, testkit.Read(t, dir, "out", "trials.xml"), `failures="1"`, "[[ATTACHMENT|"+bug.Screenshot)
	if runtime.GOOS == "windows" {
		return // the command is for a POSIX shell
	}
	shell := exec.Command("sh", "-c", bug.Repeat+" --viewport 320x200 --screenshot again.png")
	shell.Dir, shell.Env = dir, testkit.Env(t)
	has(t, testkit.Run(t, shell).Stdout, fmt.Sprintf("failed after %d ticks", bug.Ticks), bug.Reason)
	for path, width := range map[string]int{bug.Screenshot: 1280, filepath.Join(dir, "again.png"): 320} {
		if picture, err := png.DecodeConfig(bytes.NewReader(must(os.ReadFile(path)))); err != nil || picture.Width != width {
			t.Errorf("%s: %+v, %v", path, picture, err)
		}
	}
}

func TestShardsMergeIntoARankingThatTheNotebookRepeats(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := loot(t, "--seeds", "1-4", "--vary", "pause=1000,0", "--score", "gold", "--shard")
	for _, shard := range []string{"1", "2"} {
		report, code := run(t, dir, append(args, shard+"/2")...)
		if code != 0 || report.Finished != 4 || report.Ahead {
			t.Fatalf("shard %s: exit %d, %+v", shard, code, report)
		}
		testkit.Write(t, dir, map[string]string{shard + ".json": string(must(json.Marshal(report)))})
	}
	has(t, ethogram(t, dir, 2, "behavior", "trials", "--merge", "1.json"), "4 of 8 trials", "a shard is missing")
	has(t, ethogram(t, dir, 2, "behavior", "trials", "--merge", "1.json", "1.json"), "in an earlier file too")

	ethogram(t, dir, 0, "notebook", "init", "--dir", "book")
	notebook := testkit.Stdio(t, testkit.Command(t, dir, "notebook", "serve", "--stdio", "--dir", "book"))
	proposal := `{"frontmatter":{"id":"hurry","title":"Do not pause","proposal_kind":"tool_adoption","proposed_by":"test","proposed_at":"2026-03-01"}}`
	if result := notebook.Call("write_proposal", proposal); result.IsError {
		t.Fatal(result.Text())
	}
	has(t, ethogram(t, dir, 0, "behavior", "trials", "--merge", "2.json", "1.json", "--notebook", "hurry", "--notebook-dir", "book"),
		"8 of 8 trials", "pause=0 is ahead of every other variant", "Filed 8 runs")
	has(t, ethogram(t, dir, 0, "notebook", "compare", "score", "--goal", "max", "--group-by", "pause", "--dir", "book"), "pause=0", "worse")
}

func TestABadPageCostsOneTrialAndSaysWhy(t *testing.T) {
	t.Parallel()
	dir := testkit.Write(t, t.TempDir(), map[string]string{"choose.js": "window.trouble = parameters.trouble"})
	report, code := run(t, dir, testdata("hold.yaml"), "--url", serve(t, "testdata")+"/troubles.html", "--init-script", "choose.js",
		"--seeds", "1", "--for", "500ms", "--jobs", "3", "--sensor", "game=game", "--sensor", "typo=gmae", "--score", "game.held",
		"--vary", "trouble=request,timers,away,stream,worker,loop,none")
	reasons := map[any]string{
		"loop": "the page is hung", "timers": "sets more without end", "request": "the stepped clock waits for it", "away": "left its origin",
	}
	for _, v := range report.Variants {
		trial, want := v.Trials[0], reasons[v.Parameters["trouble"]]
		if want == "" && (trial.Outcome != trials.Lasted || *v.Mean != 1) || want != "" && (trial.Outcome != trials.Errored || v.Unscored != 1) {
			t.Errorf("%s: %+v", v.Name(), trial)
		}
		has(t, trial.Reason, want)
	}
	if code != 2 || report.Finished != 7 {
		t.Errorf("exit %d after %d trials", code, report.Finished)
	}
	has(t, strings.Join(report.AllWarnings(), "\n"), "the sensor typo failed", "a stream", "workers")
}

func TestAnErrorPageIsNoPass(t *testing.T) {
	t.Parallel()
	report, code := run(t, t.TempDir(), testdata("hold.yaml"), "--url", serve(t, "testdata")+"/typo.html", "--seeds", "1", "--for", "50ms")
	if trial := report.Variants[0].Trials[0]; code != 2 || trial.Score != nil || !strings.Contains(trial.Reason, "HTTP 404") {
		t.Errorf("exit %d: %+v", code, trial)
	}
}

func TestTheThrottleChangesNoResult(t *testing.T) {
	t.Parallel()
	dir := testkit.Write(t, t.TempDir(), map[string]string{".behavior-mcp.json": `{"maxActionsPerSec": 4}`})
	var results [2][]string
	for i, flag := range []string{"--unthrottled", "--unthrottled=false"} {
		report, _ := run(t, dir, loot(t, "--seeds", "1-2", "--set", "pause=0", "--score", "gold", flag)...)
		for _, trial := range report.Variants[0].Trials {
			results[i] = append(results[i], fmt.Sprint(*trial.Score, " in ", trial.Ticks))
		}
	}
	if diff := cmp.Diff(results[0], results[1]); diff != "" {
		t.Error(diff)
	}
}

// A host is an MCP client of a server that has the tree "hold".
type host struct {
	*testkit.Client
	t *testing.T
}

func newHost(t *testing.T, dir string) host {
	pagetest.Require(t)
	h := host{testkit.Stdio(t, testkit.Command(t, dir, "behavior", "run", "--root", dir)), t}
	h.call("manage_behaviors", `"action":"register","name":"hold","tree":{"type":"action","name":"key_hold","parameters":{"key":"a"}}`)
	return h
}

func (h host) call(tool, format string, args ...any) testkit.Result {
	h.t.Helper()
	result := h.Call(tool, "{"+fmt.Sprintf(format, args...)+"}")
	if result.IsError {
		h.t.Fatalf("%s: %s", tool, result.Text())
	}
	return result
}

func (h host) awaitOneTrial() {
	testkit.Eventually(h.t, "a trial has finished", func() bool {
		finished, _ := h.Call("get_status", `{"action":"trials","timeout_ms":200}`).Get("finished").(float64)
		return finished > 0
	})
}

func TestTrialsOverMCPArePolledAndCancelled(t *testing.T) {
	t.Parallel()
	h := newHost(t, t.TempDir())
	start := `"action":"trials","behavior_name":"hold","max_duration_ms":100,"jobs":1,"score":"game.frames + bonus",
		"target":{"url":"` + serve(t, "testdata") + `/troubles.html?trouble=none","sensors":{"game":"game"}},"vary":{"bonus":[1,2]},"seeds":%q`
	id := h.call("load_behavior", start, "1").Get("trials_id")
	done := h.call("get_status", `"action":"trials","trials_id":%q,"timeout_ms":50000`, id)
	if done.Get("status") != trials.Complete || done.Get("variants.0.parameters.bonus") != 2.0 || done.Get("variants.1.behind.mean") != -1.0 {
		t.Errorf("the trials ended as %s", done.Text())
	}
	has(t, h.call("get_status", `"action":"current","execution_id":%q`, done.Get("variants.0.trials.0.execution_id")).Text(), "stepped")

	id = h.call("load_behavior", start, "1-1000").Get("trials_id")
	h.awaitOneTrial()
	has(t, h.call("abort_behavior", `"action":"cancel_trials","trials_id":%q`, id).Text(), trials.Incomplete, "cancelled", "lasted")
	if history := h.call("get_status", `"action":"history"`).Text(); strings.Contains(history, "running") {
		t.Errorf("a trial is still running: %s", history)
	}
}

func TestCtrlCReportsWhatHadFinished(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send one process an interrupt")
	}
	t.Parallel()
	dir := t.TempDir()
	h := newHost(t, dir)
	var out bytes.Buffer
	cmd := testkit.Command(t, dir, append([]string{"behavior", "trials", "--root", dir},
		loot(t, "--seeds", "1-1000", "--jobs", "1", "--set", "pause=0")...)...)
	cmd.Stdout = &out
	must(0, cmd.Start())
	h.awaitOneTrial()
	has(t, h.Call("abort_behavior", `{"action":"cancel_trials"}`).Text(), "belong to another process")
	must(0, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	if has(t, out.String(), "of 1000 trials", "lasted", "incomplete: they were stopped by a signal"); cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("exit %d", cmd.ProcessState.ExitCode())
	}
}
