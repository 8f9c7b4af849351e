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

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/story"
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
	for _, block := range regexp.MustCompile("(?s)```"+language+"(?: fails)?\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			if line, _, _ = strings.Cut(" "+line, " # "); strings.TrimSpace(line) != "" {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	return lines
}

var servesUntilStopped = regexp.MustCompile(`^ethogram (dev|behavior view|notebook serve)\b`)

// serveOnAFreePort starts such a command, and returns its address.
func serveOnAFreePort(t *testing.T, dir, line string) string {
	t.Helper()
	args := strings.Fields(line + " --port 0")[1:]
	if args[0] == "dev" {
		args = append(args, "--no-open")
	}
	address, _ := testkit.Listening(t, testkit.Command(t, dir, args...))
	return address
}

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
					notebook = serveOnAFreePort(t, dir, line)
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

func TestTheManualsGuideToMatchersHasAValidExampleOfEachKind(t *testing.T) {
	t.Parallel()
	page, examples := testkit.Read(t, testkit.Path("docs/story/evaluation-semantics.md")), ""
	for _, kind := range story.Kinds {
		example := regexp.MustCompile("\\| `(\\{kind: " + kind + ",.*)` \\|\n").FindStringSubmatch(page)
		if example == nil {
			t.Fatalf("the table has no example of %s", kind)
		}
		examples += "  - " + example[1] + "\n"
	}
	dir := testkit.Write(t, t.TempDir(), map[string]string{
		"ethogram.yaml": "name: examples\n", "stories/all.story.yaml": "id: all\nstate: {order: {status: open}}\nthen:\n" + examples,
	})
	if out := testkit.Run(t, testkit.Command(t, dir, "story", "list")); out.Code != 0 {
		t.Errorf("the examples do not load:\n%s", out.Stderr)
	}
}

// anchors returns the names by which a link can reach a page's headings, as GitHub makes them.
func anchors(page string) (names []string) {
	source, punctuation := []byte(page), regexp.MustCompile(`[^\w -]`)
	for block := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() == ast.KindHeading {
			title := strings.ToLower(string(block.Lines().Value(source)))
			names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(title, ""), " ", "-"))
		}
	}
	return names
}

func TestACommentInTheManualsCodeIsNoHeading(t *testing.T) {
	got := anchors("# A page\n\n```yaml\n# ethogram.yaml\n```\n\n## 1. Use `--seed`\n")
	if want := []string{"a-page", "1-use---seed"}; !slices.Equal(got, want) {
		t.Errorf("anchors() = %q, want %q", got, want)
	}
}

func TestTheManualsLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	pages := manual(t)
	link := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`)
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		name := reached[i]
		for _, match := range link.FindAllStringSubmatch(pages[name], -1) {
			target := name
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(name), match[1])
			}
			if _, err := os.Stat(testkit.Path(target)); err != nil || match[2] != "" && !slices.Contains(anchors(pages[target]), match[2]) {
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
