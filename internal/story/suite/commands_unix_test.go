//go:build unix

package suite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// start runs the binary in the background, and returns a function that reads its output so far.
func start(t *testing.T, cmd *exec.Cmd) (output func() string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() string { return testkit.Read(t, log.Name()) }
}

func interrupt(t *testing.T, cmd *exec.Cmd) (code int) {
	t.Helper()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

const said = `{"role": "assistant", "content": "Done."}`

func storyFor(id, agent string) string {
	return "{id: " + id + ", agent: " + agent + ", when: Go., then: [{kind: response, contains: Done}]}\n---\n"
}

func TestCtrlCStopsEveryChildAndPrintsWhatFinished(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), map[string]string{
		"ethogram.yaml": `agents: [{id: quick, command: [cat, said.json], trace: stdout},
  {id: slow, command: [sh, -c, 'trap "" TERM; echo $$ > tmp; mv tmp pid; exec sleep 600']}]`,
		"said.json":            said,
		"stories/a.story.yaml": storyFor("first", "quick") + storyFor("second", "slow") + storyFor("third", "quick"),
	})
	cmd := testkit.Command(t, dir, "story", "run", "--jobs", "1", "--report", "junit=r.xml")
	output := start(t, cmd)
	var pid int
	testkit.Eventually(t, "the slow agent starts", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	if code := interrupt(t, cmd); code != 2 || !strings.Contains(output(), "✓ first") ||
		!strings.Contains(output(), "2 interrupted | 1 passed (3)") {
		t.Errorf("exit %d with\n%s", code, output())
	}
	if syscall.Kill(pid, 0) == nil {
		t.Error("the slow agent is still running")
	}
	if junit := testkit.Read(t, dir, "r.xml"); !strings.Contains(junit, `tests="3" failures="0" errors="2"`) {
		t.Errorf("the JUnit report is\n%s", junit)
	}
}

func TestWatchRunsAgainOnEachChange(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), map[string]string{
		"ethogram.yaml":        `agents: [{id: a, command: [cat, said.json], trace: stdout}]`,
		"said.json":            said,
		"stories/a.story.yaml": storyFor("s", "a"),
	})
	cmd := testkit.Command(t, dir, "story", "run", "--watch", "--report", "json=r.json")
	output := start(t, cmd)
	// replace is atomic, so that each step is one change.
	replace := func(name, text string) {
		staged := filepath.Join(testkit.Write(t, dir, map[string]string{".git/staged": text}), ".git", "staged")
		if err := os.Rename(staged, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	batches := 0
	await := func(want string) {
		batches++
		testkit.Eventually(t, want, func() bool { return strings.Count(output(), "Watching for changes") >= batches })
		if all := strings.Split(output(), "Watching for changes"); !strings.Contains(all[batches-1], want) {
			t.Fatalf("batch %d lacks %q:\n%s", batches, want, output())
		}
	}
	await("1 passed")
	replace("run.log", output()) // as tee would; it sorts first, so it would be the one named
	replace("stories/a.story.yaml", "id: [")
	await("INVALID_STORY_EXPORT")
	if !strings.Contains(output(), "Changed: stories/a.story.yaml") {
		t.Errorf("the edit is not named:\n%s", output())
	}
	replace("stories/a.story.yaml", strings.Replace(storyFor("s", "a"), "Done", "Sorry", 1))
	await("1 failed")
	if code := interrupt(t, cmd); code != 1 {
		t.Errorf("exit %d, want that of the last batch", code)
	}
}
