package testkit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ethogram/ethogram/internal/child"
)

var (
	buildPlain = sync.OnceValues(func() (string, error) { return build("test", "0", "-trimpath") }) // as it is shipped
	buildRace  = sync.OnceValues(func() (string, error) { return build("test-race", "1", "-race") })
)

// build builds the binary into .build. Test packages share it there, and go build skips the work if it is up to date.
func build(name, cgo string, flags ...string) (string, error) {
	if path := os.Getenv("ETHOGRAM_TEST_BINARY"); path != "" {
		return path, nil
	}
	dir, args := Path(".build", name), append([]string{"build"}, flags...)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", append(args, "-buildvcs=false", "-ldflags=-w", "-o", dir+string(filepath.Separator), "./cmd/ethogram")...)
	cmd.Dir, cmd.Env = Path(), append(slices.Clone(startingEnv), "CGO_ENABLED="+cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(dir, "ethogram.exe"), nil
	}
	return filepath.Join(dir, "ethogram"), nil
}

// startingEnv is the environment before any test changed HOME. Changing HOME also moves Go's caches.
var startingEnv = os.Environ()

// Binary returns the path of the built program, with the race detector if the tests have it.
// ETHOGRAM_TEST_BINARY names another, such as the shipped one for benchmarks.
func Binary(t testing.TB) string {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return built(t, buildRace)
	}
	return built(t, buildPlain)
}

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var homes sync.Map // testing.TB → its environment

// Env returns a bare environment with the binary on PATH and a home folder of the test's own.
// A data race in a process that has it fails the test.
func Env(t testing.TB) []string {
	t.Helper()
	if env, ok := homes.Load(t); ok {
		return slices.Clone(env.([]string))
	}
	home, races := t.TempDir(), filepath.Join(t.TempDir(), "race")
	env := []string{
		"HOME=" + home, "USERPROFILE=" + home, "LOCALAPPDATA=" + home, "APPDATA=" + home,
		"PATH=" + filepath.Dir(Binary(t)) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0 log_path=" + races,
	}
	for _, name := range []string{"TMPDIR", "TEMP", "SYSTEMROOT", "COMSPEC", "PATHEXT", "ETHOGRAM_NODE", "ETHOGRAM_CHROME"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	homes.Store(t, env)
	t.Cleanup(func() {
		homes.Delete(t)
		reports, _ := filepath.Glob(races + ".*")
		for _, report := range reports {
			t.Errorf("data race in the binary:\n%s", Read(t, report))
		}
	})
	return slices.Clone(env)
}

// Command returns the binary, ready to run in dir with [Env]. If it is still running when
// the test ends it is stopped.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, Binary(t), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, Env(t), 10*time.Second
	cmd.Cancel = func() error { return stop(cmd) }
	t.Cleanup(cancel)
	return cmd
}

// PlainCommand is [Command] without the race detector. Use it in tests that start many processes or give them much
// work, where the detector would be ten times slower.
func PlainCommand(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := Command(t, dir, args...)
	cmd.Path = built(t, buildPlain)
	return cmd
}

// captureLog keeps the end of what cmd prints to stderr, and shows it if the test fails.
func captureLog(t testing.TB, cmd *exec.Cmd) *child.Tail {
	log := &child.Tail{Max: 16 << 10}
	cmd.Stderr = log
	t.Cleanup(func() {
		if t.Failed() && log.String() != "" {
			t.Logf("%s printed:\n%s", strings.Join(cmd.Args[1:], " "), log)
		}
	})
	return log
}

var localURL = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\D`)

// Listening starts a command that prints its address, and returns that (with no path) and all
// that it prints. The process is stopped and waited for when the test ends.
func Listening(t testing.TB, cmd *exec.Cmd) (url string, output fmt.Stringer) {
	t.Helper()
	log := captureLog(t, cmd)
	cmd.Stdout = log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stop(cmd)
		_ = cmd.Wait() // a test that cares how it ends has waited already
	})
	Eventually(t, "the server's address", func() bool {
		if match := localURL.FindStringSubmatch(log.String() + "\n"); match != nil {
			url = match[1]
		}
		return url != ""
	})
	return url, log
}

// Scripts runs the testscript files in dir, with `exec ethogram` as the binary.
// `exits N PROGRAM ARG...` is exec with an exact exit code; $REPO is the repository.
func Scripts(t *testing.T, dir string) {
	t.Helper()
	env := Env(t)
	testscript.Run(t, testscript.Params{
		Dir: dir, UpdateScripts: *update,
		Setup: func(e *testscript.Env) error {
			home := filepath.Join(e.WorkDir, ".home")
			e.Vars = slices.Concat(e.Vars, env, []string{"HOME=" + home, "USERPROFILE=" + home, "REPO=" + Path()})
			return os.Mkdir(home, 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}
