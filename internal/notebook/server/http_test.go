package server_test

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/testkit"
)

type reply struct {
	*http.Response
	body string
}

// send makes one request, with headers given as alternating names and values.
func send(t *testing.T, method, url, body string, headers ...string) reply {
	t.Helper()
	response := begin(t, method, url, body, headers...) //nolint:bodyclose // closed when the test ends
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply{response, string(data)}
}

func begin(t *testing.T, method, url, body string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := (&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (r reply) want(t *testing.T, status int, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "") {
		if r.StatusCode != status || !strings.Contains(r.body, part) {
			t.Errorf("%s %s: got %d %.400s, want %d with %q", r.Request.Method, r.Request.URL.Path, r.StatusCode, r.body, status, part)
		}
	}
}

func toolCall(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func TestRoutesAndWireFormatAreTheOriginals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not yet")
	cmd := testkit.Command(t, t.TempDir(), "notebook", "serve")
	cmd.Env = append(cmd.Env, "PORT=0", "EBONY_ENRICHING_DIR=", "EBONY_DIR="+dir, "EBONY_SCOPE=Remove_Destructive")
	url, log := testkit.Listening(t, cmd)

	send(t, "GET", url+"/health", "").want(t, 200, `"ok":true`, `"uptime_seconds":`)
	send(t, "GET", url+"/admin/version", "").want(t, 200, `"name":"ebony-enriching"`, `"scope":"remove_destructive"`, `"ebony_exists":false`, `not yet"`)
	send(t, "GET", url+"/docs", "").want(t, 200, "/admin/version", "uptime_seconds", "search_notebook", "frontmatter.proposal_kind")
	send(t, "GET", url+"/redoc", "").want(t, 200, "<html")
	send(t, "GET", url+"/nonesuch", "").want(t, 404, `{"detail":`)
	send(t, "POST", url+"/health", "").want(t, 405, `{"detail":`)
	send(t, "DELETE", url+"/sse", "").want(t, 405)
	send(t, "POST", url+"/sse/", "").want(t, 307)

	zipped := send(t, "GET", url+"/openapi.json", "", "Accept-Encoding", "gzip")
	var api any
	if unzipped, err := gzip.NewReader(strings.NewReader(zipped.body)); err != nil || json.NewDecoder(unzipped).Decode(&api) != nil || testkit.At(api, "paths./health.get") == nil {
		t.Errorf("/openapi.json is not gzipped OpenAPI: %v", err)
	}
	send(t, "GET", url+"/health", "", "Accept-Encoding", "gzip").want(t, 200, `"ok":true`)

	post := func(body string) reply {
		return send(t, "POST", url+"/sse", body, "Accept", "application/json, text/event-stream", "Accept-Encoding", "gzip", "Mcp-Session-Id", "ignored")
	}
	post(toolCall(1, "write_proposal", `{"frontmatter":{"title":1}}`)).want(t, 200, "event: message\r\ndata: ", `"isError":false`, "ebony_not_initialized")
	post(toolCall(1, "bootstrap", "null")).want(t, 200, "config.toml")
	post(toolCall(1, "add_gap", `{"query":"q","why":"cut \ud83e","source":null,"undeclared":1}`)).want(t, 200, "gap_id")
	post(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`).
		want(t, 200, `"protocolVersion":"2024-11-05"`, `"name":"ebony-enriching"`)
	post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).want(t, 202)
	post(`{"jsonrpc":"2.0","id":1,"method":"resources/list"}`).want(t, 200, "-32601")
	post(`{"jsonrpc":"2.0","id":1,"method":"prompts/list"}`).want(t, 200, "-32601")
	post(`{"jsonrpc":`).want(t, 400, "-32700")
	post(`[]`).want(t, 400, "-32602")
	post(toolCall(1, "add_gap", `{"query":"`+strings.Repeat("x", 9<<20)+`"}`)).want(t, 413, "limit")
	post(toolCall(1, "list_gaps", "{}")).want(t, 200, "cut \ufffd")

	stream := begin(t, "GET", url+"/sse", "", "Accept", "text/event-stream") //nolint:bodyclose // closed when the test ends
	if err := testkit.Terminate(t, cmd); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(stream.Body); err != nil || cmd.Wait() != nil || !strings.Contains(log.String(), "path=/nonesuch status=404") {
		t.Errorf("want a clean end of the stream (%v), exit 0 (%v) and a log of requests:\n%s", err, cmd.ProcessState, log)
	}
}

func TestF1OtherOriginsAndHostsAreRefused(t *testing.T) {
	url, _ := serve(t, t.TempDir(), "--allow-host", "notes.test")
	write := toolCall(1, "add_gap", `{"query":"q"}`)
	send(t, "POST", url+"/sse", write, "Origin", "https://elsewhere.test").want(t, 403)
	send(t, "OPTIONS", url+"/sse", "", "Origin", "https://elsewhere.test", "Access-Control-Request-Method", "POST").want(t, 403)
	send(t, "GET", url+"/", "", "Host", "rebound.test").want(t, 403)
	send(t, "POST", url+"/sse", write, "Host", "notes.test").want(t, 200, `already_present\":false`)
}

func TestF19AnyReasonableAcceptWorksAndAStreamOpensAtOnce(t *testing.T) {
	url, _ := serve(t, t.TempDir())
	for _, accept := range []string{"*/*", "application/json"} {
		send(t, "POST", url+"/mcp", toolCall(1, "status", "{}"), "Accept", accept).want(t, 200, "ebony_dir")
	}
	stream := begin(t, "GET", url+"/sse", "", "Accept", "text/event-stream", "Accept-Encoding", "gzip") //nolint:bodyclose // closed when the test ends
	if got := stream.Header.Get("Content-Type") + stream.Header.Get("Content-Encoding"); got != "text/event-stream" {
		t.Errorf("the stream is %q", got)
	}
}

func TestTokensCarryAScopeAndANameAndStayOutOfTheLog(t *testing.T) {
	dir := testkit.Write(t, sample(t), map[string]string{"tokens.yaml": "\ufefftokens:\r\n- {client: reader, token: secret-r, scope: read_only}\r\n- {client: writer, token: secret-w}\r\n"})
	cmd := testkit.Command(t, dir, "notebook", "serve", "--dir", ".", "--port", "0", "--tokens", "tokens.yaml", "--client", "fallback")
	cmd.Env = append(cmd.Env, "EBONY_TOKEN=secret-e")
	url, log := testkit.Listening(t, cmd)

	send(t, "GET", url+"/health", "").want(t, 200)
	for _, path := range []string{"/", "/proposals/feed-ratio", "/admin/version", "/docs", "/mcp", "/?token=secret-r"} {
		send(t, "GET", url+path, "").want(t, 401, "Bearer")
		send(t, "GET", url+path, "", "Authorization", "Bearer secret-x").want(t, 401)
	}
	send(t, "GET", url+"/", "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("me:secret-r"))).want(t, 200, "12 proposals")

	list := func(token string) reply {
		return send(t, "POST", url+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Authorization", "Bearer "+token)
	}
	if r, w := strings.Count(list("secret-r").body, `"inputSchema"`), strings.Count(list("secret-w").body, `"inputSchema"`); r != 10 ||
		w != 20 {
		t.Errorf("a reader has %d tools and a writer %d, want 10 and 20", r, w)
	}
	client := func(token string) *testkit.Client {
		return testkit.Connect(t, testkit.Target{URL: url + "/mcp", Token: token}, nil)
	}
	if tools, err := client("secret-w").Session.ListTools(t.Context(), nil); err != nil || tools.CacheScope != "private" {
		t.Errorf("a cache may show one token's tools to another (%v)", err)
	}
	expect(t, client("secret-r").Call("update_proposal_status", `{"id": "feed-ratio", "status": "applied"}`), map[string]any{"error": "forbidden"})
	client("secret-w").Call("update_proposal_status", `{"id": "feed-ratio", "status": "superseded"}`)
	client("secret-e").Call("update_proposal_status", `{"id": "feed-ratio", "status": "rejected"}`)
	expect(t, client("secret-r").Call("read_history", `{"id": "feed-ratio"}`), map[string]any{"versions.1.by": "writer", "versions.2.by": "fallback"})

	if text := log.String(); strings.Contains(text, "secret-") || !strings.Contains(text, "client=writer") {
		t.Errorf("the log should name clients and no token:\n%s", text)
	}
}

func TestAddedToolsAndArgumentsOverMCP(t *testing.T) {
	client := testkit.Stdio(t, testkit.Command(t, sample(t), "notebook", "serve", "--stdio", "--dir", ".", "--client", "editor"))
	expect(t, client.Call("list_proposals", `{"staus": "applied"}`), map[string]any{"error": "unknown_argument", "field": "staus"})
	expect(t, client.Call("list_proposals", `{"proposed_by": "curate"}`), map[string]any{"error": "unknown_argument"})
	expect(t, client.Call("list_gaps", `{"random_string": "x", "limit": 2, "since": null}`), map[string]any{"count": 2, "truncated": true})
	expect(t, client.Call("update_proposal_status", `{"id": "feed-ratio", "status": "applied", "expectedRevision": "x"}`), map[string]any{"error": "unknown_argument"})
	expect(t, client.Call("update_proposal_status", `{"id": "feed-ratio", "status": "applied", "expected_revision": "x"}`), map[string]any{"error": "revision_conflict"})

	client.Call("write_experiment", `{"proposal_id": "feed-ratio", "input": "i", "result": "r", "run_timestamp": "2026-01-01", "outcome": "failed", "metrics": {"kg": 1.5, "n": 9007199254740993}}`)
	if text := client.Call("read_experiment", `{"proposal_id": "feed-ratio", "run_timestamp": "2026-01-01"}`).Text(); !strings.Contains(text, `"n":9007199254740993`) {
		t.Errorf("a large integer did not stay exact: %s", text)
	}
	expect(t, client.Call("resolve_gap", `{"gap_id": "019e155f", "answer": "Two to one", "proposal_id": "feed-ratio"}`), map[string]any{"query": "ratio: sugar to water, by weight?"})
	expect(t, client.Call("read_dossier", `{"id": "feed-ratio"}`), map[string]any{"experiments.1.metrics.kg": 1.5, "experiments.1.outcome": "failed", "gaps.0.answer": "Two to one"})
	expect(t, client.Call("update_proposal_status", `{"id": "feed-ratio", "status": "rejected"}`), map[string]any{"status": "rejected"})
	expect(t, client.Call("read_history", `{"id": "feed-ratio"}`), map[string]any{"versions.1.by": "editor"})
}

func TestUndeclaredArgumentsThatAskForNothingAreIgnored(t *testing.T) {
	p := startOn(t, sample(t))
	read := p.call("read_proposal", `{"id": "feed-ratio"}`)
	read["mode"], read["body"] = "update", "Edited and handed back whole"
	arguments, err := json.Marshal(read)
	if err != nil {
		t.Fatal(err)
	}
	p.acknowledged("write_proposal", "%s", arguments)
	p.acknowledged("list_proposals", `{"proposed_by": null, "subdir": ""}`)
	if result := p.call("update_proposal_status", `{"id": "feed-ratio", "status": "applied", "revision": "x"}`); result["error"] != "unknown_argument" {
		t.Errorf("a revision meant as a guard gives %v", result)
	}
}

func TestTheLargestWriteReadsBackWhole(t *testing.T) {
	p := startOn(t, t.TempDir())
	write := func(body string) map[string]any {
		return p.call("write_proposal", strings.Replace(newProposal, "whole", "%s", 1), "big", body)
	}
	if result := write(strings.Repeat("x", 1<<20)); result["error"] != "too_large" {
		t.Errorf("a write over the limit gives %v", result)
	}
	if result := p.call("write_proposal", `{"frontmatter": {"related_pages": [%s1]}}`, strings.Repeat("1,", notebook.MaxValues)); result["error"] != "too_large" {
		t.Errorf("a flood of wrong items gives %.200v, want a refusal before each is checked", fmt.Sprint(result))
	}
	const size = 1<<20 - 500
	write(strings.Repeat(`\"`, size))
	if read := p.call("read_proposal", `{"id": "big"}`); read["body"] != strings.Repeat(`"`, size) {
		t.Errorf("read back %.300v", fmt.Sprint(read))
	}
}
