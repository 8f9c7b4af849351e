//go:build unix

package cli

import (
	"cmp"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/testkit"
)

// tutorials are the pages whose files and output are checked as well as their commands.
var tutorials = []string{"docs/story/tutorial.md", "docs/behavior/tutorial.md", "docs/notebook/tutorial.md"}

func TestTheManualsTutorialsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	for _, page := range tutorials {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			followTutorial(t, testkit.Read(t, testkit.Path(page)))
		})
	}
}

// followTutorial reads a page from top to bottom in an empty folder. It saves each yaml block under the name
// in its first line, and runs each sh block. A block marked `sh fails` must exit 1; a comment cannot say so,
// because zsh takes a pasted # for an argument. An output block holds lines that the last command must have printed.
// An execution's id on the page stands for the one that was printed last.
func followTutorial(t *testing.T, page string) {
	durations, ids := regexp.MustCompile(`(?m) [\d.]+m?s$`), regexp.MustCompile(`\b[0-9A-Z]{26}\b`)
	dir, printed, id, outputs := t.TempDir(), "", "", 0
	for _, block := range regexp.MustCompile("(?s)```([\\w ]+)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], ids.ReplaceAllString(block[2], id); {
		case language == "yaml":
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
			testkit.Write(t, dir, map[string]string{name: text})
		case language == "output":
			outputs++
			for line := range strings.Lines(durations.ReplaceAllString(text, "")) {
				if !strings.Contains(printed, line) {
					t.Errorf("the tutorial shows %q, but the command printed:\n%s", line, printed)
				}
			}
		case servesUntilStopped.MatchString(text):
			serveOnAFreePort(t, dir, text)
		default:
			if strings.Contains(text, "--url sample:") {
				_, err := chrome.Find()
				testkit.Need(t, "Chrome", err)
			}
			wantCode := 0
			if language == "sh fails" {
				wantCode = 1
			}
			cmd := exec.Command("sh", "-ec", text)
			cmd.Dir, cmd.Env = dir, testkit.Env(t)
			out := testkit.Run(t, cmd)
			if out.Code != wantCode {
				t.Fatalf("%sexited %d, want %d:\n%s%s", text, out.Code, wantCode, out.Stdout, out.Stderr)
			}
			printed = durations.ReplaceAllString(out.Stdout, "")
			id = cmp.Or(ids.FindString(printed), id)
		}
	}
	if outputs == 0 {
		t.Error("the tutorial shows no output")
	}
}
