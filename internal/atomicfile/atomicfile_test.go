package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestWriteKeepsModeAndLinkAndLeavesNothingElse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(MkdirAll(dir, 0o755), Write(file, []byte("old"), 0o600)); err != nil {
		t.Fatal(err)
	}
	testkit.Symlink(t, "file", link)
	if err := Write(link, []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || runtime.GOOS != "windows" && info.Mode() != 0o600 || len(entries) != 2 {
		t.Errorf("content %q, mode %v, %d entries", data, info.Mode(), len(entries))
	}
}

func TestAKeptStatNoticesAReplacement(t *testing.T) {
	path := filepath.Join(testkit.Write(t, t.TempDir(), map[string]string{"file": "old"}), "file")
	first, _ := Stat(path)
	second, _ := Stat(path)
	kept, _ := Stat(path)
	if !os.SameFile(first, second) {
		t.Error("a file is not the same as itself")
	}
	if err := Write(path, []byte("new"), 0o644); err != nil {
		t.Fatal(err)
	}
	if now, err := Stat(path); err != nil || os.SameFile(kept, now) {
		t.Errorf("the new file passes for the old one: %v", err)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	for _, c := range []struct {
		content string
		want    error
	}{{"first", nil}, {"second", fs.ErrExist}} {
		staged, err := Stage(dir, []byte(c.content), 0o644)
		if err != nil {
			t.Fatal(err)
		}
		if err := staged.Create(path); !errors.Is(err, c.want) {
			t.Errorf("creating the %s: %v, want %v", c.content, err, c.want)
		}
	}
	if data, _ := os.ReadFile(path); string(data) != "first" {
		t.Errorf("content is %q", data)
	}
}

// interfere returns a file that holds "old", and calls around in place of each exchange.
func interfere(t *testing.T, around func(file string, trade func() error) error) (dir, file string) {
	t.Helper()
	dir = t.TempDir()
	file, other := filepath.Join(dir, "file"), filepath.Join(t.TempDir(), "other")
	if err := errors.Join(Write(file, []byte("old"), 0o644), Write(other, []byte("old"), 0o644)); err != nil {
		t.Fatal(err)
	}
	if err := exchange(file, other); err != nil {
		t.Skipf("this file system cannot exchange files: %v", err)
	}
	swap = func(a, b string) error { return around(file, func() error { return exchange(a, b) }) }
	t.Cleanup(func() { swap = exchange })
	return dir, file
}

// contents returns what the files in dir hold, in the order of their names.
func contents(dir string) string {
	var all []string
	for _, file := range matching(dir, "*") {
		data, _ := os.ReadFile(file)
		all = append(all, string(data))
	}
	return strings.Join(all, " ")
}

func TestASaveAtTheLastInstantIsNeverReplaced(t *testing.T) {
	inPlace := func(file string) error { return os.WriteFile(file, []byte("saved"), 0o644) }
	byRename := func(file string) error { return Write(file, []byte("saved"), 0o644) }
	again := func(file string) error { return Write(file, []byte("again"), 0o644) }
	unsupported := func(string) error { return errors.ErrUnsupported }
	for name, c := range map[string]struct {
		before []func(string) error // each exchange
		err    error
		want   string
	}{
		"no save":     {nil, nil, "new"},
		"no exchange": {[]func(string) error{unsupported}, nil, "new"},
		"in place":    {[]func(string) error{inPlace}, ErrChanged, "saved"},
		"by rename":   {[]func(string) error{byRename}, ErrChanged, "saved"},
		"deleted":     {[]func(string) error{os.Remove}, ErrChanged, ""},
		"twice":       {[]func(string) error{byRename, again}, ErrChanged, "again saved"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, file := interfere(t, func(file string, trade func() error) (err error) {
				if len(c.before) > 0 {
					err, c.before = c.before[0](file), c.before[1:]
				}
				if err != nil {
					return err
				}
				return trade()
			})
			if err := Update(file, []byte("old"), []byte("new")); !errors.Is(err, c.err) || contents(dir) != c.want {
				t.Errorf("got %v and %q, want %v and %q", err, contents(dir), c.err, c.want)
			}
		})
	}
}

func TestTidyKeepsOnlyTheSaveThatAKilledWriterHadDisplaced(t *testing.T) {
	for saved, want := range map[string]string{"old": "new", "saved": "saved new"} {
		dir, file := interfere(t, func(file string, trade func() error) error {
			if err := errors.Join(Write(file, []byte(saved), 0o644), trade()); err != nil {
				t.Error(err)
			}
			runtime.Goexit()
			return nil
		})
		var writer sync.WaitGroup
		writer.Go(func() { _ = Update(file, []byte("old"), []byte("new")) })
		writer.Wait()
		displaced := len(Displaced(dir))
		if Tidy(dir); contents(dir) != want || displaced != strings.Count(want, "saved") {
			t.Errorf("the folder holds %q with %d displaced, want %q", contents(dir), displaced, want)
		}
	}
}

func TestAnExchangeThatIsTakenForARenameLosesNothing(t *testing.T) {
	dir, file := interfere(t, nil)
	swap = os.Rename
	if err := Update(file, []byte("old"), []byte("new")); err != nil || contents(dir) != "new" {
		t.Errorf("got %v and %q", err, contents(dir))
	}
}

func TestTheSwapFilesNameFitsAnEncryptedHome(t *testing.T) {
	const maxName = 143 // of eCryptfs
	dir, file := interfere(t, nil)
	swap = func(a, b string) error {
		if name := filepath.Base(matching(dir, swapPattern)[0]); len(name) > maxName {
			t.Errorf("%s has %d bytes", name, len(name))
		}
		return exchange(a, b)
	}
	if err := Update(file, []byte("old"), []byte("new")); err != nil {
		t.Error(err)
	}
}
