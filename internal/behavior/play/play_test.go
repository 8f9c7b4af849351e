package play

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/term"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, "testdata") }

func expect(t *testing.T, got testkit.Outcome, code int, parts ...string) {
	t.Helper()
	if got.Code != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Stdout, part) }) {
		t.Errorf("got exit %d, want %d and %q\n%s%s", got.Code, code, parts, got.Stdout, got.Stderr)
	}
}

func TestReplayOfARealRun(t *testing.T) {
	counter := func(limit int) string {
		return fmt.Sprintf(`{"type":"sequence","children":[{"type":"action","name":"gather"},
			{"type":"condition","name":"resource_above","parameters":{"capacity":%d}},{"type":"action","name":"finish"}]}`, limit)
	}
	dir := testkit.Write(t, t.TempDir(), map[string]string{"five.json": counter(5), "three.json": counter(3)})
	run := func(args ...string) testkit.Outcome {
		return testkit.Run(t, testkit.Command(t, dir, append([]string{"behavior"}, args...)...))
	}
	var played store.Execution
	if out := run("play", "five.json", "--json"); json.Unmarshal([]byte(out.Stdout), &played) != nil {
		t.Fatalf("play printed %+v", out)
	}
	expect(t, run("replay", played.ID), 0, "identical over 5 ticks")
	expect(t, run("replay", played.ID, "--tree", "three.json"), 1, "diverges at tick 3", "end success")
	expect(t, run("replay", played.ID, "--tree", "three.json", "--json"), 1, `"identical": false`, `"tick": 3`)
	expect(t, run("replay", "unknown"), 2)
}

func TestTreeAnswersAStoryThroughItsTools(t *testing.T) {
	tools := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	type order struct {
		ID    string  `json:"id"`
		Total float64 `json:"total,omitempty"`
	}
	mcp.AddTool(tools, &mcp.Tool{Name: "lookup"}, func(_ context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, order, error) {
		return nil, order{in.ID, 40}, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(server.Close)

	dir := testkit.Write(t, t.TempDir(), map[string]string{"agent.json": `{"type":"sequence","parameters":{"memory":true},"children":[
		{"type":"action","name":"call_tool","parameters":{"tool":"lookup","args":{"id":{"$expr":"given.order"}},"into":"order"}},
		{"type":"action","name":"set","parameters":{"key":"response","value":{"$expr":"prompt + ' ' + order.id + ': ' + string(order.total)"}}}]}`})
	cmd := testkit.Command(t, dir, "behavior", "play", "agent.json", "--once", "--mcp", server.URL)
	cmd.Env = append(cmd.Env, "ETHOGRAM_MCP_URL="+server.URL)
	cmd.Stdin = strings.NewReader(`{"id":"refund","given":{"order":"A7"},"prompt":"Refund"}`)
	if got := testkit.Run(t, cmd); got.Code != 0 || got.Stdout != "Refund A7: 40" {
		t.Errorf("got %+v", got)
	}
}

func TestLargeTreeIsShownAroundItsActiveNode(t *testing.T) {
	idle := slices.Repeat([]string{`{"type":"action","name":"idle"}`}, 500)
	children := slices.Concat(idle, []string{`{"type":"action","name":"key_hold","parameters":{"key":"a"}}`}, idle)
	program, err := compileText("large", []byte(`{"type":"sequence","children":[`+strings.Join(children, ",")+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	sim, err := behavior.Simulate(t.Context(), program, behavior.SimOptions{Ticks: 1})
	if err != nil {
		t.Fatal(err)
	}
	lines := view{term.New(io.Discard), store.Execution{BlackboardJSON: `{"hp":3}`}, sim.Final}.lines(20)
	text := strings.Join(lines, "\n")
	for _, want := range []string{"above", "├─● key_hold a", "below", "hp  3", "holding   a"} {
		if !strings.Contains(text, want) || len(lines) != 20 {
			t.Errorf("want %q in 20 lines, got\n%s", want, text)
		}
	}
}

func FuzzParseFrames(f *testing.F) {
	for _, seed := range []string{"{}\r\n\r\n{\"a\": [1]}", "{\"é\": }", "null\n", "{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		frames, lines, err := parseFrames("frames", text)
		if err != nil {
			if len(fault.From(err).Problems) != 1 {
				t.Errorf("the error names no place: %v", err)
			}
			return
		}
		for i := range frames {
			if line := strings.Split(text, "\n")[lines[i]-1]; !strings.HasPrefix(strings.TrimSpace(line), "{") {
				t.Errorf("frame %d is said to be on the line %q", i+1, line)
			}
		}
	})
}
