//go:build unix

package suite

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// The example project is the blocks that start with a comment naming their file.
func TestTheDocumentedRecipeGatesTheDocumentedProject(t *testing.T) {
	_, err := exec.LookPath("python3")
	testkit.Need(t, "python3", err)
	files := map[string]string{}
	guide := testkit.Read(t, testkit.Path("docs", "story", "command-agents.md"))
	for _, block := range regexp.MustCompile("(?s)```\\w+\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		files[block[1]] = block[2]
	}
	_, recipe, _ := strings.Cut(testkit.Read(t, testkit.Path("docs", "story", "ci.md")), "## A CI recipe")
	steps := regexp.MustCompile("(?s)```shell\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(recipe, "--repeat 40", "--repeat 3"), -1)
	baseline, alone, sharded := steps[0][1], steps[1][1], steps[2][1]
	dir := testkit.Write(t, t.TempDir(), files)
	run := func(script string, wantCode int, wantCounts string) {
		t.Helper()
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir, cmd.Env = dir, append(testkit.Env(t), "SHARD=1", "SHARDS=1")
		out := testkit.Run(t, cmd)
		if out.Code != wantCode || wantCounts != "" && !strings.Contains(testkit.Read(t, dir, "reports", "stories.xml"), wantCounts) {
			t.Errorf("%s: %+v", script, out)
		}
	}
	run(baseline, 0, "")
	run(alone, 0, `tests="1" failures="0" errors="0"`)
	testkit.Write(t, dir, map[string]string{"agent.py": strings.Replace(files["agent.py"], `if call(`, `if not call(`, 1)})
	run(sharded, 1, `tests="1" failures="1" errors="0"`)
}
