package redact_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

// These tests plant a secret in every input, have the servers and agents repeat all that they are given, and search
// every output. Each secret is a word and this ending, so one search finds any of them, and says which.
const planted = "Zq7xPlanted"

// customer is no credential, and is hidden only by the setting `redact`.
const (
	customer        = "cust-4711-" + planted
	customerPattern = `cust-\d+-\w+`
)

// The test binary is also the agent and the stdio server.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-server":
		_ = echoServer(os.Args, os.Environ()).Run(context.Background(), &mcp.StdioTransport{})
	case "as-agent":
		if err := agent(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "as-matcher": // passes if its input matches the pattern before this argument
		if evidence, _ := io.ReadAll(os.Stdin); !regexp.MustCompile(os.Args[len(os.Args)-2]).Match(evidence) {
			os.Exit(1)
		}
	case "as-crash":
		fmt.Fprintln(os.Stderr, os.Args, os.Environ())
		os.Exit(1)
	default:
		m.Run()
	}
}

// echoServer has one tool, which answers with what the server was given.
func echoServer(given ...any) *mcp.Server {
	name := "remote"
	if os.Args[len(os.Args)-1] == "as-server" {
		name = "local"
	}
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "0"}, nil)
	tool := &mcp.Tool{Name: name}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]any) (*mcp.CallToolResult, any, error) {
		var secrets []string
		for word := range strings.FieldsSeq(strings.NewReplacer("[", " ", "]", " ").Replace(fmt.Sprintln(given...))) {
			if strings.Contains(word, planted) {
				secrets = append(secrets, word)
			}
		}
		slices.Sort(secrets) // or a replay would differ
		text := customer + " " + strings.Join(secrets, " ")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: in["fail"] == true}, nil, nil
	})
	return server
}

// serve starts an MCP server, a model and a page, and returns their host.
func serve(t *testing.T) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("/mcp/", mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		_, password, _ := r.BasicAuth()
		return echoServer(r.URL.String(), r.Header, password)
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		asked, _ := io.ReadAll(r.Body)
		message := map[string]any{"role": "assistant", "content": "Done for " + customer + " with " + r.URL.Query().Get("key")}
		if !bytes.Contains(asked, []byte(`"tool_call_id"`)) {
			call := func(name string) any {
				function := map[string]any{"name": name, "arguments": `{"who":"` + customer + `"}`}
				return map[string]any{"id": name, "type": "function", "function": function}
			}
			message["tool_calls"] = []any{call("local"), call("remote")}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": message, "finish_reason": "stop"}}})
	})
	mux.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><title>%s</title><button id=who>%[1]s %s</button><script>console.error(location.href)</script>`,
			customer, r.URL.Query().Get("token"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

// servers returns entries with a secret in each place. The variables are those of [command].
func servers(host string) map[string]any {
	return map[string]any{
		"local": map[string]any{
			"command": os.Args[0],
			"args":    []string{"--token", "flag" + planted, "--api-key=joined" + planted, "postgres://app:dsn" + planted + "@db/app", "as-server"},
			"env":     map[string]string{"DB_PASSWORD": "env" + planted, "SIDE_SECRET": "${FOR_ENV}"},
		},
		"remote": map[string]any{
			"url":     "http://app:user" + planted + "@" + host + "/mcp/a1b2c3path" + planted + "?token=query" + planted + "&api_key=${FOR_URL}",
			"headers": map[string]string{"X-Api-Key": "header" + planted, "X-Auth": "Bearer ${FOR_HEADER}"},
		},
	}
}

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := testkit.PlainCommand(t, dir, args...)
	cmd.Env = append(cmd.Env, "FOR_ENV=forenv"+planted, "FOR_URL=forurl"+planted, "FOR_HEADER=forheader"+planted,
		"MODEL_KEY=formodel"+planted, "SOME_TOKEN=inherited"+planted, "EBONY_DIR="+filepath.Join(dir, "notes"))
	return cmd
}

const proposal = "---\n{id: idea, title: An idea, proposal_kind: orphan, proposed_by: curate, proposed_at: '2026-01-02'}\n---\n"

func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// search fails the test if an output holds a secret, and returns it.
func search(t *testing.T, what, output string) string {
	t.Helper()
	if at := strings.Index(strings.ToLower(output), strings.ToLower(planted)); at >= 0 {
		t.Errorf("%s shows a secret: %q", what, output[max(0, at-150):min(len(output), at+50)])
	}
	return output
}

// run runs a command that must exit with code, and returns what it printed.
func run(t *testing.T, dir string, code int, args ...string) string {
	t.Helper()
	out := testkit.Run(t, command(t, dir, args...))
	if out.Code != code {
		t.Fatalf("%v exits with %d, want %d:\n%s%s", args, out.Code, code, out.Stdout, out.Stderr)
	}
	return search(t, fmt.Sprint(args), out.Stdout+out.Stderr)
}

// searchFiles searches all the files in dir but the inputs.
func searchFiles(t *testing.T, dir string, inputs map[string]string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if _, isInput := inputs[path]; err == nil && entry.Type().IsRegular() && !isInput {
			search(t, path, testkit.Read(t, dir, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func call(t *testing.T, client *testkit.Client, tool string, args map[string]any) testkit.Result {
	t.Helper()
	result := client.Call(tool, args)
	search(t, fmt.Sprint(tool, " ", args["action"]), asJSON(result.CallToolResult))
	return result
}

func fetch(t *testing.T, method, address, body string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", address, response.Status, page)
	}
	return search(t, address, string(page))
}

func expect(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is not in:\n%.3000s", part, output)
		}
	}
}
