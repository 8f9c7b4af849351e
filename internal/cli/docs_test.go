//go:build unix

package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/testkit"
)

// manual returns the text of the README and of every page in docs/, by path from the repository's root.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{"README.md": testkit.Read(t, testkit.Path("README.md"))}
	err := fs.WalkDir(os.DirFS(testkit.Path()), "docs", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			pages[name] = testkit.Read(t, testkit.Path(name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// commandLines returns the commands in a page's code blocks of one language.
func commandLines(page, language string) (lines []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			if line, _, _ = strings.Cut(" "+line, " # "); strings.TrimSpace(line) != "" {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	return lines
}

var servesUntilStopped = regexp.MustCompile(`^ethogram (dev|behavior view|notebook serve)\b`)

// Blocks marked sh work as written, in order, in an empty folder with an empty home. Those marked
// shell need the reader's own files or system, and are only checked by the next test.
func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		lines := commandLines(page, "sh")
		if len(lines) == 0 || slices.Contains(tutorials, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, notebook := t.TempDir(), ""
			for _, line := range lines {
				switch {
				case strings.HasPrefix(line, "make "):
					continue // CI runs these itself
				case servesUntilStopped.MatchString(line):
					args := strings.Fields(line + " --port 0")[1:]
					if args[0] == "dev" {
						args = append(args, "--no-open")
					}
					notebook, _ = testkit.Listening(t, testkit.Command(t, dir, args...))
					continue
				case strings.Contains(line, "play sample:"):
					_, err := chrome.Find()
					testkit.Need(t, "Chrome", err)
					line += " --for 300ms" // the browser package plays them to the end
				}
				cmd := exec.Command("sh", "-ec", strings.ReplaceAll(line, "http://127.0.0.1:35834", notebook))
				cmd.Dir, cmd.Env = dir, testkit.Env(t)
				if out := testkit.Run(t, cmd); out.Code != 0 {
					t.Fatalf("%s\nexited %d:\n%s%s", line, out.Code, out.Stdout, out.Stderr)
				}
			}
		})
	}
}

func TestTheManualNamesOnlyRealCommandsAndFlags(t *testing.T) {
	inline := regexp.MustCompile("`(ethogram [^`]*)`")
	for name, page := range manual(t) {
		lines := commandLines(page, "(?:sh|shell)")
		for _, match := range inline.FindAllStringSubmatch(page, -1) {
			lines = append(lines, match[1])
		}
		for _, line := range lines {
			_, rest, found := strings.Cut(" "+line, " ethogram ")
			if !found {
				continue
			}
			rest, _, _ = strings.Cut(rest, " | ")
			root := newRootCommand()
			root.InitDefaultCompletionCmd()
			cmd, args, _ := root.Find(strings.Fields(rest))
			if cmd.HasSubCommands() && len(args) > 0 && regexp.MustCompile(`^[a-z]+$`).MatchString(args[0]) {
				t.Errorf("%s: no such command: %s", name, line)
			}
			for _, arg := range args {
				flag, isFlag := strings.CutPrefix(strings.Split(arg, "=")[0], "--")
				if isFlag && cmd.Flag(flag) == nil && flag != "help" && flag != "version" {
					t.Errorf("%s: no flag --%s: %s", name, flag, line)
				}
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	pages := manual(t)
	link, heading := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		name := reached[i]
		for _, match := range link.FindAllStringSubmatch(pages[name], -1) {
			target := name
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(name), match[1])
			}
			var anchors []string
			for _, h := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			if _, err := os.Stat(testkit.Path(target)); err != nil || match[2] != "" && !slices.Contains(anchors, match[2]) {
				t.Errorf("%s: broken link %s", name, match[0])
			} else if pages[target] != "" && !slices.Contains(reached, target) {
				reached = append(reached, target)
			}
		}
	}
	for name := range pages {
		if !slices.Contains(reached, name) {
			t.Errorf("no link leads to %s", name)
		}
	}
}
