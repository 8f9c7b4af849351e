// Package release holds the two promises: a program written against a release keeps working, and
// what users stored with a release opens whole. Each folder of testdata/release is one release.
package release

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

var freeze = flag.String("freeze", "", "record the binary's surface, files and answers in this folder of testdata/release")

const (
	surfaceFile = "surface.json"
	scriptFile  = "script.yaml"
	answersFile = "answers.json"
	filesDir    = "files"
)

// answers are what a release said to the steps of a script's Read.
type answers struct {
	Saved map[string]any `json:"saved,omitempty"` // by the steps of Make
	Steps map[string]any `json:"steps"`
}

// each runs test in parallel on the folders of testdata/release that hold a file matching pattern.
func each(t *testing.T, pattern string, test func(t *testing.T, dir string)) {
	root := testkit.Path("testdata", "release")
	files, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(files) == 0 {
		t.Fatalf("%s has no %s", root, pattern)
	}
	for _, file := range files {
		name, _ := filepath.Rel(root, filepath.Dir(file))
		t.Run(filepath.ToSlash(name), func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Dir(file))
		})
	}
}

func TestEveryReleasedSurfaceIsStillThere(t *testing.T) {
	t.Parallel()
	now := currentSurface(t)
	each(t, "*/"+surfaceFile, func(t *testing.T, dir string) {
		var released surface
		readJSON(t, filepath.Join(dir, surfaceFile), &released)
		for _, broken := range released.brokenBy(now) {
			t.Error(broken)
		}
	})
}

func TestWhatEveryReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	each(t, "*/*/"+scriptFile, func(t *testing.T, dir string) {
		var released answers
		readJSON(t, filepath.Join(dir, answersFile), &released)
		s := readScript(t, dir)
		now := s.play(t, testkit.Copy(t, filepath.Join(dir, filesDir)), s.Read, released.Saved)
		if len(now) != len(released.Steps) {
			t.Errorf("the script has %d steps, and the release answered %d", len(now), len(released.Steps))
		}
		for i, step := range s.Read {
			name := step.name(i)
			for _, lost := range losses("", released.Steps[name], now[name], step.Grows) {
				t.Errorf("%s: %s", name, lost)
			}
		}
	})
}

// TestFreeze records a release. docs/contributing.md says when and how.
func TestFreeze(t *testing.T) {
	if *freeze == "" {
		t.Skip("it runs only with -freeze")
	}
	writeFile(t, testkit.Path("testdata", "release", *freeze, surfaceFile), currentSurface(t).encode())
	each(t, *freeze+"/*/"+scriptFile, func(t *testing.T, dir string) {
		s, files := readScript(t, dir), filepath.Join(dir, filesDir)
		frozen := answers{Saved: s.makeFiles(t, files), Steps: map[string]any{}}

		// What differs between two copies, a second apart, is a path, a time or a fresh id.
		first := s.play(t, testkit.Copy(t, files), s.Read, maps.Clone(frozen.Saved))
		time.Sleep(time.Second)
		second := s.play(t, testkit.Copy(t, files), s.Read, maps.Clone(frozen.Saved))
		for i, step := range s.Read {
			name := step.name(i)
			frozen.Steps[name] = promised(first[name], second[name], step.varies)
		}
		writeFile(t, filepath.Join(dir, answersFile), encode(frozen, " "))
	})
}

// makeFiles replaces the script's Made paths with what its Make steps write, and returns what they saved.
func (s script) makeFiles(t *testing.T, files string) map[string]any {
	for _, path := range s.Made {
		must(t, os.RemoveAll(filepath.Join(files, path)))
	}
	must(t, os.MkdirAll(files, 0o755))
	work, saved := testkit.Copy(t, files), map[string]any{}
	if !t.Run("make", func(t *testing.T) { s.play(t, work, s.Make, saved) }) { // its servers have ended by the next line
		t.FailNow()
	}
	for _, path := range s.Made {
		must(t, filepath.WalkDir(filepath.Join(work, path), func(file string, entry os.DirEntry, err error) error {
			// A .gitignore would keep the fixture out of the repository.
			if err == nil && !entry.IsDir() && !slices.Contains([]string{".gitignore", "lock"}, entry.Name()) {
				writeFile(t, files+strings.TrimPrefix(file, work), testkit.Read(t, file))
			}
			return err
		}))
	}
	return saved
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readJSON(t *testing.T, path string, v any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(testkit.Read(t, path)), v))
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	testkit.Write(t, filepath.Dir(path), map[string]string{filepath.Base(path): text})
}

// encode returns v as JSON with a final newline.
func encode(v any, indent string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		panic(err) // every value here came from JSON or YAML
	}
	return text.String()
}

func compact(v any) string { return strings.TrimSpace(encode(v, "")) }
