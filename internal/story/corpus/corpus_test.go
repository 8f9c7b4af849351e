package corpus

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func callTo(tool string) string {
	return `[{"type":"function_call","call_id":"a","name":"` + tool + `"}]` + "\n"
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// read lists each run as its source and its first tool, or "error".
func read(t *testing.T, f Files) string {
	t.Helper()
	var got []string
	_, err := Each(t.Context(), f, func(run Run) string {
		if run.Err != nil {
			return run.Source + " error"
		}
		if len(run.Run.Calls) == 0 {
			return run.Source
		}
		return run.Source + " " + run.Run.Calls[0].Name
	}, func(line string) { got = append(got, line) })
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(got, ", ")
}

func folder(t *testing.T, files map[string]string) *os.Root {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return root
}

func TestFoldersGlobsAndGzip(t *testing.T) {
	const session = `{"type":"assistant","sessionId":"s","parentUuid":null,"timestamp":"2","message":{"content":"Done"}}`
	root := folder(t, map[string]string{
		"logs/a.json": callTo("a"), "logs/b.json.gz": zipped(callTo("b")), "logs/cut.json.gz": zipped(callTo("c"))[:30],
		"logs/s.jsonl": session, "logs/.git/x.json": "", "logs/z.JSON.GZ": zipped(callTo("z")),
		"logs/s/subagents/agent-x.jsonl": `{"type":"assistant","isSidechain":true,"timestamp":"1","message":` +
			`{"content":[{"type":"tool_use","id":"a","name":"Bash"}]}}`,
	})
	const want = "logs/a.json a, logs/b.json.gz b, logs/cut.json.gz error, logs/s.jsonl Bash, logs/z.JSON.GZ z, logs/b.json.gz b, none* error"
	names := []string{"logs", "logs/b*", "none*"}
	if got := read(t, Files{Names: names, Within: root}); got != want {
		t.Errorf("within the folder: %s", got)
	}
	t.Chdir(root.Name())
	if got := read(t, Files{Names: names}); got != want {
		t.Errorf("anywhere: %s", got)
	}
}

func TestNoNameLeadsOutOfTheFolder(t *testing.T) {
	root := folder(t, map[string]string{"in/a.json": callTo("a"), "secret.json": callTo("secret")})
	secret := filepath.Join(root.Name(), "secret.json")
	testkit.Symlink(t, secret, filepath.Join(root.Name(), "in", "link.json"))
	in, err := root.OpenRoot("in")
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	got := read(t, Files{Names: []string{".", "../secret.json", "../*.json", secret, StdinName}, Within: in})
	if strings.Contains(got, " secret,") || strings.Count(got, " error") != 5 || !strings.HasPrefix(got, "a.json a") {
		t.Errorf("got %s", got)
	}
}

func TestAFileWithOnlyBlankLinesIsAnError(t *testing.T) {
	if got := read(t, Files{Names: []string{StdinName}, Stdin: strings.NewReader("\n \r\n"), Lines: true}); got != "stdin error" {
		t.Errorf("got %s", got)
	}
}

func TestLinesKeepTheirOrder(t *testing.T) {
	var text strings.Builder
	var want []string
	for i := range 100 {
		text.WriteString(callTo(fmt.Sprint("t", i)))
		want = append(want, fmt.Sprintf("stdin:%d t%d", i+1, i))
	}
	if got := read(t, Files{Names: []string{StdinName}, Stdin: strings.NewReader(zipped(text.String())), Lines: true}); got != strings.Join(want, ", ") {
		t.Errorf("got %s", got)
	}
}

func TestAPipeThatNeverEndsCanBeLeft(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(out, "[{")
		cancel()
	}()
	_, err := Each(ctx, Files{Names: []string{StdinName}, Stdin: in}, func(Run) int { return 0 }, func(int) { t.Error("a run was read") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAPipeCanBeReadTwice(t *testing.T) {
	f := Files{Names: []string{StdinName}, Stdin: strings.NewReader(zipped(callTo("a") + callTo("b"))), Lines: true}
	defer f.KeepPipes()()
	for range 2 {
		if got := read(t, f); got != "stdin:1 a, stdin:2 b" {
			t.Errorf("got %s", got)
		}
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "broken, while reading stdin") {
			t.Errorf("recovered %s", cause)
		}
	}()
	_, _ = Each(t.Context(), Files{Names: []string{StdinName}, Stdin: strings.NewReader(callTo("a"))}, func(Run) int { panic("broken") }, func(int) {})
}

// Whatever a file holds and however it is named, there is a run or an error, and a line read alone is that line of the whole.
func FuzzNamesAndFiles(f *testing.F) {
	f.Add("log:2", callTo("a")+"\n"+callTo("b"))
	f.Add("log:1#x", zipped(callTo("a")+"{\n"))
	f.Add("l[*", "\xff\xfe[\x00\n\x00")
	f.Fuzz(func(t *testing.T, name, text string) {
		root := folder(t, map[string]string{"log": text})
		if read(t, Files{Names: []string{name}, Within: root}) == "" {
			t.Errorf("%q gave nothing", name)
		}
		for run := range strings.SplitSeq(read(t, Files{Names: []string{"log"}, Within: root, Lines: true}), ", ") {
			if source, _, _ := strings.Cut(run, " "); strings.HasSuffix(run, " a") && strings.HasPrefix(source, "log:") {
				if alone := read(t, Files{Names: []string{source}, Within: root}); alone != run {
					t.Errorf("%s, but alone: %s", run, alone)
				}
			}
		}
	})
}
