package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestNoArgumentIsDroppedInSilence(t *testing.T) {
	client := testkit.Stdio(t, testkit.Command(t, sample(t), "notebook", "serve", "--stdio", "--dir", "."))
	for tool, arguments := range map[string]string{
		"status": ``, "bootstrap": ``, "list_gaps": ``, "list_experiments": ``, "list_proposals": ``, "read_proposal": `"id": "feed-ratio",`,
		"add_gap": `"query": "q",`, "claim_proposal": `"id": "feed-ratio", "owner": "x",`,
		"compare_experiments": `"metric": "m", "goal": "max",`,
	} {
		expect(t, client.Call(tool, `{`+arguments+`"colour": 1}`), map[string]any{"error": nil, "ignored_arguments": "[colour]"})
	}
	expect(t, client.Call("list_proposals", `{"tags": "x"}`), map[string]any{
		"count": 12, "warnings.0": `list_proposals has no argument "tags", so it was ignored; did you mean "tag"?`,
	})
	expect(t, client.Call("compare_experiments", `{"metric": "m", "goal": "max", "base_line": "x"}`),
		map[string]any{"error": "unknown_argument"})

	const run = `{"proposal_id": "feed-ratio", "run_timestamp": "2026-01-0`
	expect(t, client.Call("write_experiment",
		run+`1", "input": "i", "result": "r", "metric": {"kg": 2}, "commit": 1234567, "params": "lr=1"}`), map[string]any{
		"extra_arguments": "[metric commit params]", "warnings.1": "commit must be a JSON string, so it was stored under extra",
		"warnings.0": `write_experiment has no argument "metric", so it was stored under extra; did you mean "metrics"?`,
	})
	expect(t, client.Call("read_experiment", run+`1"}`), map[string]any{"extra.metric.kg": 2, "extra.params": "lr=1", "params": nil})

	expect(t, client.Call("write_experiment", run+`2", "input": "i", "result": "r", "metrics": {"kg": 2}, "params": "{\"seed\": 3}",
		"commit": "abc123", "dirty": false, "artifacts": ["a.csv", {"path": "b.bin", "sha256": "ff"}]}`), map[string]any{"warnings": nil})
	expect(t, client.Call("read_experiment", run+`2"}`), map[string]any{
		"params.seed": 3, "commit": "abc123", "dirty": false, "artifacts.0": "a.csv", "artifacts.1.sha256": "ff", "extra": nil,
	})
	compare := `{"metric": "kg", "goal": "min", "commit": "abc", "group_by": "seed", "baseline": 3}`
	expect(t, client.Call("compare_experiments", compare),
		map[string]any{"rows.0.proposal_id": "feed-ratio", "rows.0.mean": 2, "baseline": "seed=3"})
	expect(t, client.Call("retract_experiment", run+`2", "reason": "wet scales"}`), map[string]any{"retracted": true})
	expect(t, client.Call("compare_experiments", `{"metric": "kg", "goal": "min"}`), map[string]any{"rows.#": 0, "left_out.retracted": 1})
}

func TestAnnotationsAreTrue(t *testing.T) {
	dir := sample(t)
	client := testkit.Stdio(t, testkit.Command(t, dir, "notebook", "serve", "--stdio", "--dir", "."))
	const proposal = `{"id": "new", "title": "t", "proposal_kind": "orphan", "proposed_by": "curate", "proposed_at": "2026-03-01"}`
	const run = `{"proposal_id": "feed-ratio", "run_timestamp": "2020-01-01", "input": "i", "result": "r"}`
	client.Call("write_experiment", run)
	gap := func(query string) string {
		return fmt.Sprintf(`{"gap_id": %q, "answer": "a"}`, client.Call("add_gap", map[string]any{"query": query}).Get("gap_id"))
	}
	arguments := map[string]string{
		"write_proposal": `{"frontmatter": ` + proposal + `}`, "update_proposal_status": `{"id": "new", "status": "applied"}`,
		"supersede_proposal": `{"old_id": "feed-ratio", "new_id": "new"}`, "read_experiment": run,
		"retract_experiment": `{"reason": "r", ` + run[1:],
		"write_experiment":   `{"proposal_id": "new", "input": "i", "result": "r"}`, "claim_proposal": `{"id": "new", "owner": "x"}`,
		"remove_gap": gap("one"), "resolve_gap": gap("two"), "compare_experiments": `{"metric": "m", "goal": "max"}`,
	}
	tools, err := client.Session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range tools.Tools {
		changes := func() bool {
			before := contents(t, dir)
			client.Call(tool.Name, cmp.Or(arguments[tool.Name], `{"id": "feed-ratio", "query": "feed"}`))
			return !maps.Equal(before, contents(t, dir))
		}
		first, again, hints := changes(), changes(), tool.Annotations
		if (first == hints.ReadOnlyHint && tool.Name != "bootstrap") || again == hints.IdempotentHint || *hints.OpenWorldHint {
			t.Errorf("%s is marked %+v, but changes files at first (%v) and again (%v)", tool.Name, hints, first, again)
		}
	}
}

func TestTheOriginalsAllowedHostsAndOriginsAreHonoured(t *testing.T) {
	cmd := testkit.Command(t, t.TempDir(), "notebook", "serve", "--dir", ".", "--port", "0")
	cmd.Env = append(cmd.Env, "EBONY_ALLOWED_HOSTS=any.test:*, One.test:8443,bare.test,*",
		"EBONY_ALLOWED_ORIGINS=https://app.test,http://b.test/",
		"EBONY_ENABLE_TRANSPORT_SECURITY=False", "EBONY_TOKEN=secret")
	url, log := testkit.Listening(t, cmd)
	call := func(name, value string) reply {
		return send(t, "POST", url+"/sse", toolCall(1, "status", "{}"), name, value, "Authorization", "Bearer secret")
	}
	for host, status := range map[string]int{
		"any.test:1": 200, "any.test": 200, "one.test:8443": 200, "bare.test": 200, "localhost": 200,
		"one.test:1": 403, "one.test": 403, "bare.test:1": 403, "any.test.other.test:1": 403, "other.test": 403,
	} {
		call("Host", host).want(t, status)
	}
	for origin, status := range map[string]int{"https://app.test": 200, "http://app.test": 403, "https://app.test:1": 403,
		"http://any.test:1": 403, "http://b.test": 403} {
		answer := call("Origin", origin)
		if answer.want(t, status); (answer.Header.Get("Access-Control-Allow-Origin") == origin) != (status == 200) {
			t.Errorf("%s gets the headers %v", origin, answer.Header)
		}
	}
	send(t, "OPTIONS", url+"/sse", "", "Origin", "https://app.test", "Access-Control-Request-Method", "POST").want(t, 204)
	send(t, "POST", url+"/sse", toolCall(1, "status", "{}"), "Origin", "https://app.test").want(t, 401)
	for _, warning := range []string{"SECURITY=False is not honoured", "EBONY_ALLOWED_HOSTS is ignored", "EBONY_ALLOWED_ORIGINS is ignored"} {
		if !strings.Contains(log.String(), warning) {
			t.Errorf("the log lacks %q:\n%s", warning, log)
		}
	}

	for _, headers := range [][]string{{"Host", "other.test"}, {}, {"Authorization", "Bearer secret"}} {
		if page := send(t, "GET", url+"/nonesuch", "", append(headers, "Accept", "text/html")...); strings.HasPrefix(page.body, "{") {
			t.Errorf("a browser is shown %d %s", page.StatusCode, page.body)
		}
	}
}
