// Package testkit lets tests use Ethogram as its users do: the built binary, real MCP
// clients, real files.
package testkit

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Patience is how long a test waits for something that should happen at once.
// It only decides when to give up, so it suits a machine that is very busy.
const Patience = 90 * time.Second

var update = flag.Bool("update", false, "rewrite golden files")

// root is found from the package's folder, before any test leaves it. Under -trimpath
// the name of this source file would not lead there.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Path returns the absolute path of a file in the repository.
func Path(elem ...string) string { return filepath.Join(append([]string{root}, elem...)...) }

// Need skips the test, loudly, if err says that something it needs is missing.
// Under CI=true it fails instead.
func Need(t testing.TB, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing: %v", what, err)
	}
	fmt.Fprintf(os.Stderr, "SKIPPED %s: %s is missing; `make test` installs it where it can\n", t.Name(), what)
	t.Skip(err)
}

// Eventually waits until holds returns true, and fails the test after [Patience].
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Golden compares got with a file. `go test -update` rewrites the file instead.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		Write(t, filepath.Dir(path), map[string]string{filepath.Base(path): got})
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; create it with go test -update", err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-file +got); if that is intended, run go test -update:\n%s", path, diff)
	}
}

// Write creates files, named with slashes, below dir and returns dir.
func Write(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Read returns the content of a file.
func Read(t testing.TB, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Copy returns a temporary copy of a folder.
func Copy(t testing.TB, dir string) string {
	t.Helper()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return copied
}

// An Outcome is what a finished command left.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Run runs cmd to its end.
func Run(t testing.TB, cmd *exec.Cmd) Outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
