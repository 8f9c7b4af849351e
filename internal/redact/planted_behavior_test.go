package redact_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// The trees succeed only if they see the secrets themselves. They name none in full, since a tree is stored as it is written.
const (
	toolsTree = `steps:
  - call_tool: {server: local, tool: local, into: a}
  - call_tool: {server: remote, tool: remote, args: {again: {$expr: a}}, into: b}
  - log: {message: {$expr: b}}
  - expect: 'a contains "cust-4711" and a contains "flagZq" and a contains "forenvZq"'
  - expect: 'b contains "forurlZq" and b contains "forheaderZq"'
`
	pageTree = `steps:
  - read: {selector: "#who", into: who}
  - expect: 'who contains "cust-4711" and who contains "pageZq"'
`
)

func behaviorProject(t *testing.T) (dir, host string, inputs map[string]string) {
	t.Helper()
	host = serve(t)
	inputs = map[string]string{
		".behavior-mcp.json": asJSON(map[string]any{"redact": []string{customerPattern}, "servers": servers(host)}),
		"tools.yaml":         toolsTree, "page.yaml": pageTree,
		"fails.yaml":                     "steps: [{call_tool: {server: remote, tool: remote, args: {fail: true}}}]",
		"notes/proposals/curate/idea.md": proposal,
	}
	return testkit.Write(t, t.TempDir(), inputs), host, inputs
}

func play(t *testing.T, dir string, code int, args ...string) (id string) {
	t.Helper()
	var record struct{ ID string }
	printed := run(t, dir, code, append([]string{"behavior", "play", "--root", ".", "--once", "--json", "--notebook", "idea"}, args...)...)
	if err := json.NewDecoder(strings.NewReader(printed)).Decode(&record); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return record.ID
}

func TestNoOutputOfTreesShowsASecret(t *testing.T) {
	dir, host, inputs := behaviorProject(t)
	id := play(t, dir, 0, "tools.yaml", "--set", `given="`+customer+`"`)
	failed := play(t, dir, 1, "fails.yaml")
	expect(t, run(t, dir, 1, "behavior", "play", "fails.yaml", "--root", ".", "--once", "--report", "junit=r.xml"), "[redacted]")
	inputs["other.yaml"] = "steps: [{call_tool: {server: other, tool: remote, into: a}}]"
	testkit.Write(t, dir, inputs)
	play(t, dir, 0, "other.yaml", "--mcp", "http://"+host+"/mcp/?token=flagged"+planted)
	expect(t, run(t, dir, 0, "behavior", "audit", "--root", ".", "--limit", "100"), "valid")

	// Neither is shown to decide as the recorded run did.
	expect(t, run(t, dir, 1, "behavior", "replay", id, "--root", "."), "was redacted")
	expect(t, run(t, dir, 1, "behavior", "replay", failed, "--root", ".", "--tree", "fails.yaml"), "not identical", "was redacted")

	client := testkit.Stdio(t, command(t, dir, "behavior", "run", "--root", "."))
	expect(t, call(t, client, "get_status", map[string]any{"action": "current", "execution_id": id}).Text(), "[redacted]")
	expect(t, call(t, client, "manage_blackboard", map[string]any{"action": "get", "execution_id": id}).Text(), "[redacted]")
	set := call(t, client, "manage_blackboard", map[string]any{"action": "set", "execution_id": id, "key": "k", "value": customer})
	expect(t, set.Text(), "[redacted]")

	address, _ := testkit.Listening(t, command(t, dir, "behavior", "view", "--root", ".", "--port", "0"))
	expect(t, fetch(t, "GET", address+"/executions/"+id, ""), "[redacted]")
	fetch(t, "GET", address+"/executions/"+failed, "")
	searchFiles(t, dir, inputs)
}

func TestNoOutputOfAPageShowsASecret(t *testing.T) {
	pagetest.Require(t)
	dir, host, inputs := behaviorProject(t)
	page := "http://app:basic" + planted + "@" + host + "/page?token=page" + planted
	expect(t, run(t, dir, 1, "behavior", "play", "page.yaml", "--root", ".", "--url", page, "--fail-on-page-error",
		"--notebook", "idea"), "token=[redacted]")
	expect(t, run(t, dir, 0, "behavior", "trials", "page.yaml", "--root", ".", "--url", page, "--once", "--seeds", "1", "--json",
		"--notebook", "idea"), "token=[redacted]")

	client := testkit.Stdio(t, command(t, dir, "behavior", "run", "--root", "."))
	idle := map[string]any{"type": "action", "name": "idle"}
	call(t, client, "manage_behaviors", map[string]any{"action": "register", "name": "look", "tree": idle})
	loaded := call(t, client, "load_behavior", map[string]any{
		"action": "load", "behavior_name": "look", "target": map[string]any{"url": page, "sensors": map[string]string{"at": "location.href"}},
	})
	expect(t, loaded.Text(), "running")
	expect(t, call(t, client, "get_status", map[string]any{"action": "page"}).Text(), "[redacted] [redacted]")
	expect(t, call(t, client, "set_parameters", map[string]any{"action": "try", "sensor": "document.title"}).Text(), "[redacted]")
	call(t, client, "abort_behavior", map[string]any{"action": "abort", "execution_id": loaded.Get("id")})
	refused := call(t, client, "load_behavior", map[string]any{
		"action": "load", "behavior_name": "look", "target": map[string]any{"url": "ftp://" + host + "/?token=refused" + planted},
	})
	if !refused.IsError {
		t.Errorf("the address was not refused: %s", refused.Text())
	}
	searchFiles(t, dir, inputs)
}

func TestAResetGivesTheTreeItsParameterAndNotTheMark(t *testing.T) {
	dir, _, inputs := behaviorProject(t)
	client := testkit.Stdio(t, command(t, dir, "behavior", "run", "--root", "."))
	call(t, client, "manage_behaviors", map[string]any{"action": "register", "name": "measure", "tree": map[string]any{
		"type": "action", "name": "set", "parameters": map[string]any{"key": "size", "value": map[string]string{"$expr": "len(who)"}},
	}})
	loaded := call(t, client, "load_behavior", map[string]any{
		"action": "load", "behavior_name": "measure", "parameters": map[string]string{"who": customer},
	})
	id, _ := loaded.Get("id").(string)
	if id == "" {
		t.Fatal(loaded.Text())
	}
	awaitSize := func(size int) {
		testkit.Eventually(t, fmt.Sprint("size ", size), func() bool {
			got := call(t, client, "manage_blackboard", map[string]any{"action": "get", "execution_id": id, "key": "size"})
			return got.Get("value") == float64(size)
		})
	}
	call(t, client, "set_parameters", map[string]any{"action": "set", "execution_id": id, "parameters": map[string]string{"who": "ada"}})
	awaitSize(len("ada"))
	call(t, client, "set_parameters", map[string]any{"action": "reset", "execution_id": id})
	awaitSize(len(customer))
	searchFiles(t, dir, inputs)
}
