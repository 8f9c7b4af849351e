package chrome

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/gofrs/flock"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/testkit"
)

// fakeBrowser writes a shell script that stands in for a browser, and returns its path.
func fakeBrowser(t *testing.T, name, script string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindPrefersTheVariableThenPath(t *testing.T) {
	edge, named := fakeBrowser(t, "microsoft-edge", ""), fakeBrowser(t, "mine", "")
	t.Setenv("PATH", filepath.Dir(edge))
	for variable, want := range map[string]string{"": edge, named: named} {
		t.Setenv(pathVariable, variable)
		if got, err := Find(); got != want || err != nil {
			t.Errorf("with %s=%q, Find() = %q, %v; want %q", pathVariable, variable, got, err, want)
		}
	}
	t.Setenv(pathVariable, named+"-missing")
	if _, err := Find(); !fault.Is(err, Code) || !strings.Contains(err.Error(), "mine-missing") {
		t.Errorf("a wrong %s gave %v", pathVariable, err)
	}
}

func TestUsualPlacesCoverEachSystem(t *testing.T) {
	t.Setenv("ProgramFiles", "PF")
	for goos, want := range map[string]string{"darwin": "Microsoft Edge.app", "windows": `Edge\Application\msedge.exe`, "linux": "msedge"} {
		if !slices.ContainsFunc(candidates(goos), func(path string) bool { return strings.Contains(path, want) }) {
			t.Errorf("%s: %s is not among %v", goos, want, candidates(goos))
		}
	}
}

func TestSandboxIsOffOnlyForRoot(t *testing.T) {
	for _, root := range []bool{false, true} {
		args := arguments(Options{}, "profile", root)
		if slices.Contains(args, "--no-sandbox") != root || !slices.Contains(args, "--disable-background-networking") {
			t.Errorf("root=%v: %v", root, args)
		}
	}
}

func TestBrowserThatDoesNotStartIsQuoted(t *testing.T) {
	t.Setenv(pathVariable, fakeBrowser(t, "broken", "echo 'libnss3.so: cannot open' >&2; exit 127"))
	if _, err := Launch(t.Context(), Options{}); !fault.Is(err, Code) || !strings.Contains(err.Error(), "it exited\n  libnss3.so: cannot open") {
		t.Errorf("Launch() = %v", err)
	}
}

func TestCloseEndsSessionsAndRemovesTheProfile(t *testing.T) {
	_, err := Find()
	testkit.Need(t, "a browser", err)
	b, err := Launch(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	id, err := b.NewTab(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	tab, err := b.Attach(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	var sum int
	if err := Evaluate(t.Context(), tab, "Promise.resolve(1 + 2)", &sum); err != nil || sum != 3 {
		t.Errorf("Evaluate gave %d, %v", sum, err)
	}
	waited := make(chan error)
	go func() { waited <- Evaluate(t.Context(), tab, "new Promise(() => {})", nil) }()
	b.Close()
	if err := <-waited; err == nil || tab.Err() == nil {
		t.Errorf("after Close the call gave %v, and the session %v", err, tab.Err())
	}
	if _, err := os.Stat(b.ProfileDir()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the profile is still there: %v", err)
	}
}

func TestPipeSkipsAMessageThatIsTooLong(t *testing.T) {
	long := strings.Repeat("x", maxMessageBytes)
	replies := strings.Join([]string{`{"id":1,"result":"` + long[:1<<14] + `"}`, `{"method":"` + long + `"}`, `{"id":2,"result":"` + long + `"}`, `{"id":3}`, ""}, "\x00")
	p := newPipe(io.NopCloser(strings.NewReader(replies)), nil)
	for i, refused := range []bool{false, true, false} {
		var message cdproto.Message
		if err := p.Read(t.Context(), &message); err != nil || message.ID != int64(i+1) || (message.Error != nil) != refused {
			t.Errorf("message %d has id %d and error %v: %v", i+1, message.ID, message.Error, err)
		}
	}
	if err := p.Read(t.Context(), &cdproto.Message{}); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestSweepTakesOnlyAbandonedProfiles(t *testing.T) {
	const used, abandoned, young = profilePrefix + "used", profilePrefix + "abandoned", profilePrefix + "young"
	parent := testkit.Write(t, t.TempDir(), map[string]string{used + "/" + profileLock: "", abandoned + "/Cookies": "", young + "/Cookies": "", "other/file": ""})
	lock := flock.New(filepath.Join(parent, used, profileLock))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	for _, name := range []string{used, abandoned, "other"} {
		if err := os.Chtimes(filepath.Join(parent, name), time.Time{}, time.Now().Add(-2*profileGrace)); err != nil {
			t.Fatal(err)
		}
	}
	sweepProfiles(parent)
	for _, name := range []string{used, abandoned, young, "other"} {
		if _, err := os.Stat(filepath.Join(parent, name)); (err != nil) != (name == abandoned) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
