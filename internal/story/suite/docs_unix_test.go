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
	for _, block := range regexp.MustCompile("(?s)```\\w+\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(testkit.Read(t, testkit.Path("docs", "story", "command-agents.md")), -1) {
		files[block[1]] = block[2]
	}
	recipe := regexp.MustCompile(`(?m)^ethogram story run --shard "\$SHARD".*$`).FindString(testkit.Read(t, testkit.Path("docs", "story", "ci.md")))
	gate := func(wantCode int, wantCounts string) {
		t.Helper()
		cmd := exec.Command("sh", "-c", recipe)
		cmd.Dir, cmd.Env = testkit.Write(t, t.TempDir(), files), append(testkit.Env(t), "SHARD=1/1")
		if out := testkit.Run(t, cmd); out.Code != wantCode || !strings.Contains(testkit.Read(t, cmd.Dir, "reports", "stories.xml"), wantCounts) {
			t.Errorf("%s: %+v", recipe, out)
		}
	}
	gate(0, `tests="1" failures="0" errors="0"`)
	files["agent.py"] = strings.Replace(files["agent.py"], `if call(`, `if not call(`, 1)
	gate(1, `tests="1" failures="1" errors="0"`)
}
