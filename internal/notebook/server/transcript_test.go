package server_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/testkit"
)

// serve starts the built binary on dir, over HTTP, and returns its address and its log.
func serve(t *testing.T, dir string, flags ...string) (string, fmt.Stringer) {
	t.Helper()
	return testkit.Listening(t, testkit.Command(t, dir, append([]string{"notebook", "serve", "--port", "0", "--dir", dir}, flags...)...))
}

func sample(t *testing.T) string {
	return testkit.Copy(t, testkit.Path("testdata", "notebook", "sample"))
}

// narrowed returns got as the recording would show it: without the keys that we
// add, and with "<any>" for a string wherever the recording has that.
func narrowed(got, want any, exact bool) any {
	switch want := want.(type) {
	case string:
		if _, ok := got.(string); ok && want == "<any>" {
			return want
		}
	case []any:
		if items, ok := got.([]any); ok && len(items) == len(want) {
			for i := range items {
				items[i] = narrowed(items[i], want[i], exact)
			}
		}
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range object {
			if wanted, recorded := want[key]; recorded {
				object[key] = narrowed(value, wanted, exact || key == "frontmatter")
			} else if !exact {
				delete(object, key)
			}
		}
	}
	return got
}

func replay(t *testing.T, client *testkit.Client) {
	calls := 0
	for line := range strings.Lines(testkit.Read(t, testkit.Path("testdata", "notebook", "transcript.jsonl"))) {
		var call struct {
			Tool   string
			Args   json.RawMessage
			Expect map[string]any
		}
		if err := json.Unmarshal([]byte(line), &call); err != nil {
			t.Fatal(err)
		}
		calls++
		result := client.Call(call.Tool, string(call.Args))
		if len(result.Content) != 1 || result.StructuredContent != nil {
			t.Errorf("call %d: want one text block and nothing else, got %+v", calls, result.CallToolResult)
		}
		var got any = map[string]any{"isError": true, "text": result.Text()}
		if !result.IsError {
			got = result.Get("")
		}
		if diff := cmp.Diff(any(call.Expect), narrowed(got, call.Expect, false)); diff != "" {
			t.Errorf("call %d, %s %s (-recorded +got):\n%s\n%s", calls, call.Tool, call.Args, diff, result.Text())
		}
	}
	if calls != 107 {
		t.Errorf("replayed %d calls, want 107", calls)
	}
}

func TestTranscriptOfTheOriginalReplays(t *testing.T) {
	t.Run("http", func(t *testing.T) {
		testkit.EachTypeScriptClient(t, func(t *testing.T) testkit.Target {
			url, _ := testkit.Listening(t, testkit.PlainCommand(t, t.TempDir(), "notebook", "serve", "--dir", ".", "--port", "0"))
			return testkit.Target{URL: url + "/sse"}
		}, replay)
	})
	t.Run("stdio", func(t *testing.T) {
		testkit.EachTypeScriptClient(t, func(t *testing.T) testkit.Target {
			return testkit.Target{Command: testkit.PlainCommand(t, t.TempDir(), "notebook", "serve", "--dir", ".", "--stdio")}
		}, replay)
	})
	t.Run("go client", func(t *testing.T) {
		url, _ := serve(t, t.TempDir())
		replay(t, testkit.Connect(t, testkit.Target{URL: url + "/sse"}, nil))
	})
}

// contents returns every path below dir, with the text of each file.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = testkit.Read(t, filepath.Join(dir, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// expect checks values at dotted paths of a result.
func expect(t *testing.T, result testkit.Result, want map[string]any) {
	t.Helper()
	for path, value := range want {
		if got := result.Get(path); fmt.Sprint(got) != fmt.Sprint(value) {
			t.Errorf("%s = %v, want %v, in %.600s", path, got, value, result.Text())
		}
	}
}

func TestSampleFolderOpensWholeAndReadOnlyLeavesItAlone(t *testing.T) {
	dir := sample(t)
	before := contents(t, dir)
	url, _ := serve(t, dir, "--scope", "READ_ONLY")
	client := testkit.Connect(t, testkit.Target{URL: url + "/mcp"}, nil)

	proposals := client.Call("list_proposals", nil)
	expect(t, proposals, map[string]any{"count": 12})
	for _, row := range proposals.Get("proposals").([]any) {
		id := testkit.At(row, "id")
		read := client.Call("read_proposal", map[string]any{"id": id})
		if id == "half-typed" {
			expect(t, read, map[string]any{"error": "parse_error", "path": "proposals/converse/half-typed.md", "line": 3})
			continue
		}
		if testkit.At(row, "valid") != true {
			t.Errorf("%v is not valid", row)
		}
		expect(t, read, map[string]any{"frontmatter.title": testkit.At(row, "title"), "path": testkit.At(row, "path")})
	}
	expect(t, client.Call("read_proposal", `{"id": "Imker-Handbuch"}`), map[string]any{"frontmatter.title": "Quelle übernehmen: Imkerei 養蜂 🐝"})
	expect(t, client.Call("read_proposal", `{"id": "mite-threshold"}`), map[string]any{"frontmatter.review_by": "2025-09-01", "frontmatter.confidence": 0.6})

	experiments := client.Call("list_experiments", nil)
	expect(t, experiments, map[string]any{"count": 8})
	for _, row := range experiments.Get("experiments").([]any) {
		run := client.Call("read_experiment", map[string]any{"proposal_id": testkit.At(row, "proposal_id"), "run_timestamp": testkit.At(row, "run_timestamp")})
		if expect(t, run, map[string]any{"path": testkit.At(row, "path"), "stale": false}); run.Get("input") == nil {
			t.Errorf("no input in %s", run.Text())
		}
	}
	expect(t, client.Call("list_gaps", nil), map[string]any{"count": 5, "gaps.2.query": "Wann blüht die Linde? 🐝", "gaps.1.source": "inspections"})
	expect(t, client.Call("search_notebook", `{"query": "養蜂"}`), map[string]any{"count": 1, "results.0.id": "Imker-Handbuch"})
	expect(t, client.Call("read_dossier", `{"id": "swarm-weather-v2"}`), map[string]any{"experiments.#": 2, "chain.0.id": "swarm-weather"})
	expect(t, client.Call("read_history", `{"id": "swarm-weather"}`), map[string]any{"versions.#": 1, "versions.0.tool": "hand_edit"})
	expect(t, client.Call("add_gap", `{"query": "May I?"}`), map[string]any{"error": "forbidden"})
	expect(t, client.Call("bootstrap", nil), map[string]any{"error": "forbidden"})

	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("a read-only server changed the folder:\n%s", diff)
	}
}
