package project

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestTheOriginalsRevisionIsKept(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), map[string]string{ConfigFile: "export default {}\n", PackageFile: `{"name":"g"}` + "\n", "README.md": "not covered"})
	snapshot, err := Take(t.Context(), root, Scope{})
	if err != nil || snapshot.Revision != "5fbe51f82ff799571300680c7f6a61fb4f3c83672fa249e9bea637f96d9cba0a" {
		t.Errorf("Take() = %+v, %v", snapshot, err)
	}
}

func TestADigestSpellsOutUndefined(t *testing.T) {
	value := worker.Value{Unset: [][]any{{"execution"}, {"agent", "model"}, {"expectations", 0.0, "failureDescription"}}, JSON: []byte(`{"id":"s","name":"n","description":"",
		"agent":{"id":"a","name":"A","description":"","icon":""},"given":[],"prompt":"p","execution":{"profile":"p"},
		"expectations":[{"id":"e","description":"d","matcher":{"kind":"tool-called","tool":"t"}}]}`)}
	parsed, problems := parseStory(value)
	if problems != nil {
		t.Fatal(problems)
	}
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`{"agent":{"description":"","icon":"","id":"a","model":undefined,"name":"A"},"description":"","executable":true,`+
		`"expectations":[{"description":"d","failureDescription":undefined,"id":"e","matcher":{"kind":"tool-called","tool":"t"}}],"given":[],"id":"s","name":"n","prompt":"p","source":""}`)))
	if got := (&Story{Story: parsed, Job: worker.Job{Story: worker.Export{Value: value}}}).Digest(); got != want {
		t.Errorf("Digest() = %s, want %s", got, want)
	}
}

func covered(t *testing.T, root string, scope Scope) (paths []string) {
	t.Helper()
	files, err := scope.files(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		paths = append(paths, f.path)
	}
	return paths
}

var withCommandAgent = &manifest.Config{Agents: make([]manifest.Agent, 1)}

func TestGitignoreIsReadAsGitReadsIt(t *testing.T) {
	_, err := exec.LookPath("git")
	testkit.Need(t, "git", err)
	files := map[string]string{
		".gitignore":     "\uFEFF# comment\r\n*.log\r\n!keep.log\r\n/top.txt\nout/\n!out/back.txt\ndocs/**/*.tmp\nall/**\n!all/one.txt\n\\#hash\n{a,b}.txt\ntrailing.txt  \n[x-z].md\n",
		"sub/.gitignore": "!*.log\n/local.txt\n",
	}
	for name := range strings.FieldsSeq(`a.log keep.log top.txt sub/top.txt sub/a.log sub/local.txt sub/deep/local.txt out/x.txt out/back.txt sub/out
		docs/a.tmp docs/x/y/a.tmp a.tmp all/one.txt all/two.txt #hash a.txt {a,b}.txt trailing.txt y.md w.md agent.py`) {
		files[name] = "x"
	}
	root := testkit.Write(t, t.TempDir(), files)
	var out []byte
	for _, args := range []string{"init -q", "ls-files --others --exclude-per-directory=.gitignore"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = root, []string{"HOME=" + root}
		if out, err = git.Output(); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := covered(t, root, ScopeOf(withCommandAgent)), strings.Fields(string(out)); !slices.Equal(got, want) {
		t.Errorf("covered %q\ngit has %q", got, want)
	}
}

func TestCodeAndStoriesAreCoveredEvenIfGitIgnoresThem(t *testing.T) {
	root := testkit.Write(t, t.TempDir(), map[string]string{".gitignore": "*", "ethogram.yaml": "", "a/b.story.yaml": "", "a/c.ts": "", "a/state.json": "", "report.xml": ""})
	if got := covered(t, root, ScopeOf(withCommandAgent)); fmt.Sprint(got) != "[a/b.story.yaml a/c.ts ethogram.yaml]" {
		t.Errorf("covered %q", got)
	}
}

func FuzzGitignore(f *testing.F) {
	f.Add("*.log\n!a/**\n[", "a/b.log")
	f.Add("\\ \n/\n!\n{", "{")
	f.Fuzz(func(t *testing.T, text, path string) {
		if strings.Count(text, "*") > 8 || len(path) > 64 || path == "" || strings.HasSuffix(path, "/") {
			t.Skip()
		}
		parseGitignore("", text).ignore(path, false)
		if parseGitignore("", text+"\n!**").ignore(path, false) {
			t.Error("the last rule did not win")
		}
	})
}

func FuzzCodeUnitOrder(f *testing.F) {
	f.Add("a/b", "a.b")
	f.Add("x\U0001F41D", "x\uFF5E")
	f.Fuzz(func(t *testing.T, a, b string) {
		want := slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		if got := compareCodeUnits(a, b); got != want && utf8.ValidString(a) && utf8.ValidString(b) {
			t.Errorf("compareCodeUnits(%q, %q) = %d, want %d", a, b, got, want)
		}
	})
}
