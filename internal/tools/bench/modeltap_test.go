package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

func BenchmarkModelTap(b *testing.B) {
	const (
		rounds = 1000
		plain  = `{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]}`
		piece  = `data: {"choices":[{"delta":{"content":"Done. "}}]}` + "\n\n"
		last   = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	)
	request := `{"model":"m","messages":[` + strings.Repeat(`{"role":"user","content":"`+strings.Repeat("word ", 100)+`"},`, 39) + `{}]}`
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.RawQuery == "" {
			_, _ = io.WriteString(w, plain)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []string{piece, strings.Repeat(piece, 50), last} {
			_, _ = io.WriteString(w, event)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	defer upstream.Close()
	// The agent only says where its tap is, and the benchmark sends the requests.
	dir := testkit.Write(b, b.TempDir(), map[string]string{
		"ethogram.yaml": `agents: [{id: a, command: [sh, -c, 'echo $OPENAI_BASE_URL > tmp; mv tmp address; exec sleep 120'],
  model: {upstream: {openai: '` + upstream.URL + `'}}}]`,
		"stories/a.story.yaml": "{id: s, agent: a, when: Hi., then: [{kind: tool-not-called, tool: a}]}",
	})
	run := testkit.Command(b, dir, "story", "run", "--model", "record")
	if err := run.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _, _ = run.Process.Signal(os.Interrupt), run.Wait() }()
	var tap []byte
	testkit.Eventually(b, "the tap's address", func() bool {
		tap, _ = os.ReadFile(filepath.Join(dir, "address"))
		return len(tap) > 0
	})

	ask := func(to string) (first, whole time.Duration) {
		start := time.Now()
		response, err := http.Post(to, "application/json", strings.NewReader(request))
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(response, err)
		}
		defer response.Body.Close()
		_, _ = response.Body.Read(make([]byte, 1))
		first = time.Since(start)
		_, _ = io.Copy(io.Discard, response.Body)
		return first, time.Since(start)
	}
	for what, query := range map[string]string{"a request": "", "a stream's first byte": "?stream"} {
		var times [2][]time.Duration
		for range rounds {
			for i, base := range []string{upstream.URL, strings.TrimSpace(string(tap))} {
				first, whole := ask(base + "/chat/completions" + query)
				if query != "" {
					whole = first
				}
				times[i] = append(times[i], whole)
			}
		}
		direct, tapped := median(times[0]), median(times[1])
		row(tapped-direct < time.Millisecond, "under 1 ms", "the model tap adds %s to %s of %d KB while recording (%s, and %s without it)",
			ms(tapped-direct), what, len(request)/1000, ms(tapped), ms(direct))
	}
}

// replayProject writes the same checks of one `ai` agent twice: as Stories, and as vitest tests with aimock as the model.
func replayProject(b *testing.B, files, each int) string {
	project := map[string]string{
		"package.json":        `{"name": "bench", "type": "module"}`,
		"ethogram.config.mjs": `export default { model: {} }`,
		"src/agent.ts": `import { openai } from '@ai-sdk/openai'
			import { generateText, jsonSchema, stepCountIs } from 'ai'
			const tool = { inputSchema: jsonSchema({ type: 'object' }), execute: () => ({ ok: true }) }
			export const act = (prompt: string) =>
				generateText({ model: openai.chat('gpt-4o'), tools: { lookup: tool, refund: tool, wipe: tool }, prompt, stopWhen: stepCountIs(9) })`,
		"agents/clerk.agent.ts": `import { defineAgent } from '@ethogram/core'
			export const clerk = defineAgent({ id: 'clerk', name: 'Clerk', description: '', icon: 'search' })`,
		"execution/clerk.profile.ts": `import { defineExecutionProfile } from '@ethogram/core'
			import { act } from '../src/agent'
			export default defineExecutionProfile({ id: 'local', tools: {},
				async execute({ prompt }) { return { decision: 'done', finalResponse: (await act(prompt)).text } } })`,
		"model.mjs": `import { LLMock } from '@copilotkit/aimock'
			export default async function start() {
				const mock = new LLMock({ port: 0, logLevel: 'silent' })
				const asks = (name) => ({ toolCalls: [{ name, arguments: '{"order":7}', id: 'call_' + name }] })
				mock.addFixture({ match: { toolCallId: 'call_refund' }, response: { content: 'Refunded.' } })
				mock.addFixture({ match: { toolCallId: 'call_lookup' }, response: asks('refund') })
				mock.addFixture({ match: { userMessage: 'Refund' }, response: asks('lookup') })
				Object.assign(process.env, { OPENAI_BASE_URL: (await mock.start()) + '/v1', OPENAI_API_KEY: 'none' })
				console.log(process.env.OPENAI_BASE_URL)
				return () => mock.stop()
			}`,
		"vitest.config.mjs": `export default { test: { globalSetup: './model.mjs' } }`,
	}
	for f := range files {
		var stories, tests strings.Builder
		tests.WriteString("import { expect, test } from 'vitest'\nimport { act } from '../src/agent'\n")
		for n := f * each; n < (f+1)*each; n++ {
			fmt.Fprintf(&stories, "---\n{id: s%d, agent: clerk, profile: local, when: Refund order %[1]d., "+
				"then: [{kind: tool-called, tool: lookup}, {kind: tool-not-called, tool: wipe}]}\n", n)
			fmt.Fprintf(&tests, `test('Order %d', async () => { const { steps } = await act('Refund order %[1]d.')
				const calls = steps.flatMap((step) => step.toolCalls.map((call) => call.toolName))
				expect(calls).toContain('lookup'); expect(calls).not.toContain('wipe') })`+"\n", n)
		}
		project[fmt.Sprintf("stories/f%d.story.yaml", f)] = stories.String()
		project[fmt.Sprintf("tests/f%d.test.ts", f)] = tests.String()
	}
	parent := b.TempDir()
	dir := testkit.Write(b, filepath.Join(parent, "project"), project)
	for at, modules := range map[string]string{parent: testkit.Node(b), dir: peers(b)} {
		if err := os.Symlink(modules, filepath.Join(at, "node_modules")); err != nil {
			b.Fatal(err)
		}
	}
	model := exec.Command("node", "--input-type=module", "--eval", "import start from './model.mjs'; await start()")
	model.Dir = dir
	upstream, _ := testkit.Listening(b, model)
	record := testkit.Command(b, dir, "story", "run", "--model", "record", "--reuse-workers")
	record.Env = append(record.Env, "OPENAI_BASE_URL="+upstream+"/v1", "OPENAI_API_KEY=none")
	succeed(b, record)
	return dir
}

func BenchmarkReplay(b *testing.B) {
	dir := replayProject(b, 10, 10)
	t := medians(7, storyRun(b, dir, "--model", "replay", "--reuse-workers"), vitest(b, dir))
	row(ratio(t[1], t[0]) >= 2, "2 times faster than vitest with aimock",
		"100 replayed Stories of an ai agent, 3 requests each: %s; vitest with aimock %s, %.1f times slower", ms(t[0]), ms(t[1]), ratio(t[1], t[0]))
}
