//go:build unix

package cli

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

const storyTutorial = "docs/story/tutorial.md"

// The test reads the tutorial from top to bottom in an empty folder. It saves each yaml block under the name
// in its first line, and runs each sh block. An output block holds lines that the last command must have printed.
func TestTheStoryTutorialPassesFailsAndIsMended(t *testing.T) {
	t.Parallel()
	durations := regexp.MustCompile(`(?m) [\d.]+m?s$`)
	dir, printed, failures := t.TempDir(), "", 0
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(testkit.Read(t, testkit.Path(storyTutorial)), -1) {
		switch language, text := block[1], block[2]; {
		case language == "yaml":
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
			testkit.Write(t, dir, map[string]string{name: text})
		case language == "output":
			for line := range strings.Lines(durations.ReplaceAllString(text, "")) {
				if !strings.Contains(printed, line) {
					t.Errorf("the tutorial shows %q, but the command printed:\n%s", line, printed)
				}
			}
		case text == "ethogram dev\n":
			testkit.Listening(t, testkit.Command(t, dir, "dev", "--port", "0", "--no-open"))
		default:
			wantCode := 0
			if strings.HasSuffix(text, "# exits 1\n") {
				wantCode = 1
				failures++
			}
			cmd := exec.Command("sh", "-ec", text)
			cmd.Dir, cmd.Env = dir, testkit.Env(t)
			out := testkit.Run(t, cmd)
			if out.Code != wantCode {
				t.Fatalf("%sexited %d, want %d:\n%s%s", text, out.Code, wantCode, out.Stdout, out.Stderr)
			}
			printed = durations.ReplaceAllString(out.Stdout, "")
		}
	}
	if failures == 0 {
		t.Error("no Story fails in the tutorial")
	}
}
