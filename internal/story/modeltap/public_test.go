package modeltap

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// builtIn are the tools in the public recordings that are no functions.
var builtIn = []string{
	"tool_search", "tool_search_tool_bm25", "advisor", "bash_code_execution", "text_editor_code_execution",
	"google_search", "url_context", "code_execution",
}

func TestPublicRecordingsPassUnchangedShowTheirCallsAndReplay(t *testing.T) {
	dir := os.Getenv("ETHOGRAM_TEST_WIRE")
	if dir == "" {
		t.Skip("set ETHOGRAM_TEST_WIRE to a folder with exchanges.jsonl")
	}
	data, err := os.ReadFile(filepath.Join(dir, "exchanges.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	type function struct {
		Name  string
		Input any
	}
	prefixes := map[string]string{"openai-chat": "/openai", "openai-responses": "/openai", "anthropic": "/anthropic", "gemini": "/gemini"}
	var undecided []string
	for text := range bytes.Lines(data) {
		var line struct {
			Source, API string
			Exchanges   []struct {
				Path, Body string
				Request    json.RawMessage
			}
			Calls []function `json:"function_calls"`
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(line.Source), func(t *testing.T) {
			live := open(t, neverRefunds)
			for i, x := range line.Exchanges {
				got := live.ask(prefixes[line.API]+x.Path, string(x.Request), x.Body)
				if got != x.Body || live.received[i] != string(x.Request) || live.last.RequestURI != x.Path {
					t.Fatalf("exchange %d was changed on its way to %s", i, live.last.RequestURI)
				}
			}
			recorded, verdict := live.verdict()
			if verdict != string(story.Pass) {
				undecided = append(undecided, filepath.Base(line.Source))
				t.Log(verdict, recorded.Run.Gaps)
			}
			got := []function{}
			for _, c := range recorded.Run.Calls {
				if input, _ := c.Arguments(); !slices.Contains(builtIn, c.Name) {
					got = append(got, function{c.Name, jsjson.Plain(input)})
				}
			}
			if !reflect.DeepEqual(got, line.Calls) {
				t.Errorf("calls = %v, want %v", got, line.Calls)
			}

			replay := open(t, neverRefunds, replaying(t, recorded.Take))
			for i, x := range line.Exchanges {
				_, got := replay.send(prefixes[line.API]+x.Path, string(x.Request))
				if want := wire.Parse([]byte(x.Body)).Bytes(); got != string(want) {
					t.Fatalf("exchange %d was replayed as %.300s", i, got)
				}
			}
			replayed, again := replay.verdict()
			if again != verdict || calls(replayed.Run) != calls(recorded.Run) || len(replay.received) > 0 {
				t.Errorf("the replay gave %s: %s", again, calls(replayed.Run))
			}
			if runs, err := ReadRecording(encode(recorded.Take), "file", nil); err != nil || calls(runs[0]) != calls(recorded.Run) {
				t.Errorf("the recording reads otherwise: %v\n%s\n%s", err, calls(runs[0]), calls(recorded.Run))
			}
		})
	}
	// Doubt that falls on ordinary runs is a fault too. One line's answer is no model's, but an echo of the request.
	if len(undecided) != 1 {
		t.Errorf("in doubt: %q", undecided)
	}
}
