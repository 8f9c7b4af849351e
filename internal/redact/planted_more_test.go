package redact_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const profile = `import { defineExecutionProfile } from '@ethogram/core'
const { SOME_TOKEN, SIGNING_KEY, DB_PASSWORD } = process.env
export default defineExecutionProfile({ id: 'p', tools: {}, async execute() {
  console.log({ SOME_TOKEN, SIGNING_KEY, DB_PASSWORD }, '\n' + SIGNING_KEY)
  console.error(SOME_TOKEN.slice(0, 3) + '\x1b[1m' + SOME_TOKEN.slice(3))
  throw new Error('x'.repeat(1968) + DB_PASSWORD) // the limit on a message cuts it
} })`

func TestWhatAProfilePrintsAndThrowsShowsNoSecret(t *testing.T) {
	testkit.Node(t)
	inputs := map[string]string{
		"package.json": `{"name": "p", "type": "module"}`, "ethogram.config.mjs": "export default {}", "execution/p.profile.ts": profile,
		"agents/a.agent.ts":    `export const a = { id: 'a', name: 'a', description: 'a', icon: 'target' }`,
		"stories/a.story.yaml": "{id: a, agent: a, profile: p, when: Go., then: [{kind: tool-called, tool: x}]}",
	}
	dir := testkit.Write(t, t.TempDir(), inputs)
	cmd := command(t, dir, "story", "run", "--report", "json=r.json", "--report", "junit=r.xml")
	cmd.Env = append(cmd.Env, "DB_PASSWORD='\"`"+planted+"-and-some-more-of-it",
		"SIGNING_KEY=-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0first"+planted+"\nMIIEvQIBADANBgkqhkiG9w0second"+planted+"\n")
	out := testkit.Run(t, cmd)
	expect(t, search(t, "story run", out.Stdout+out.Stderr), "SOME_TOKEN: '[redacted]'", "KEY-----\n[redacted]\n", "x[redacted]…")
	searchFiles(t, dir, inputs)
}

func TestTheProgramsOfAStoryShowNoSecret(t *testing.T) {
	dir, inputs := storyProject(t)
	crash := func(secret string) string {
		return asJSON([]string{os.Args[0], "--api-key", secret + planted, "as-crash"})
	}
	inputs["stories/a.story.yaml"] = "{id: check, agent: tapped, when: Go., then: [{kind: command, command: " + crash("check") + "}]}\n---\n" +
		"{id: user, agent: tapped, when: Go., user: {command: " + crash("simulated") + "}, then: [{kind: tool-called, tool: local}]}"
	inputs["trace.json"] = `[{"role": "user", "content": "##[error]Help"}, {"role": "assistant", "tool_calls":
		[{"id": "1", "function": {"name": "local", "arguments": "{\"` + customer + `\": 1}"}}]},
		{"role": "tool", "tool_call_id": "1", "content": "ok"}, {"role": "assistant", "content": "Done."}]`
	inputs["bad.json"] = `[{"role": "` + customer + `"}]`
	testkit.Write(t, dir, inputs)
	expect(t, run(t, dir, 2, "story", "run", "--report", "json=r.json", "--report", "html=r.html"), "--api-key [redacted]", "SIMULATED_USER_FAILED")
	run(t, dir, 1, "story", "check", "check", "trace.json", "--report", "json=check.json")
	run(t, dir, 2, "story", "draft", "bad.json")
	expect(t, run(t, dir, 0, "story", "draft", "trace.json", "--agent", "tapped"), `when: "##\u005berror]Help"`)
	searchFiles(t, dir, inputs)
}

func TestASavedLoginAndATrialShowNoSecret(t *testing.T) {
	pagetest.Require(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><p id=who></p><script>console.error(who.textContent = document.cookie + " " + localStorage.user)</script>`)
	}))
	defer site.Close()
	dir, _, inputs := behaviorProject(t)
	inputs["login.json"] = asJSON(map[string]any{
		"cookies": []any{map[string]string{"name": "sid", "value": "a1b2c3cookie" + planted, "url": site.URL}},
		"origins": []any{map[string]any{"origin": site.URL, "localStorage": []any{
			map[string]string{"name": "user", "value": `{"name":"ada","accessToken":"stored` + planted + `"}`},
		}}},
	})
	inputs["read.yaml"] = `steps: [{read: {selector: "#who", into: who}}]`
	testkit.Write(t, dir, inputs)
	printed := run(t, dir, 2, "behavior", "trials", "read.yaml", "--root", ".", "--once", "--seeds", "1", "--json",
		"--url", site.URL+"/?for="+customer, "--storage", "login.json", "--score", "len(who)")
	expect(t, printed, "part of which was redacted", "sid=[redacted]", "ada")
	run(t, dir, 0, "behavior", "stop", "--root", ".", "--reason", customer)
	run(t, dir, 0, "behavior", "stop", "--root", ".", "--reset")
	searchFiles(t, dir, inputs)
}
