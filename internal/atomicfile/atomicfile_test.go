package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteKeepsModeAndLinkAndLeavesNothingElse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(MkdirAll(dir, 0o755), Write(file, []byte("old"), 0o600), os.Symlink("file", link), Write(link, []byte("new"), 0o644)); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || info.Mode().Perm() != 0o600 || len(entries) != 2 {
		t.Errorf("content %q, mode %v, %d entries", data, info.Mode(), len(entries))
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
