package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/testkit"
)

// storyProject writes the same checks twice: as Stories, and as vitest tests of the same agent.
func storyProject(b *testing.B, files, each int) string {
	project := map[string]string{
		"package.json":        `{"name": "bench", "type": "module"}`,
		"ethogram.config.mjs": `export default {}`,
		"src/agent.ts": `export async function act(order: number, call: (name: string, input: object) => Promise<unknown>) {
			await call('lookup', { order }); await call('refund', { order }) }`,
		"agents/clerk.agent.ts": `import { defineAgent } from '@ethogram/core'
			export const clerk = defineAgent({ id: 'clerk', name: 'Clerk', description: '', icon: 'search' })`,
		"execution/clerk.profile.ts": `import { defineExecutionProfile } from '@ethogram/core'
			import { act } from '../src/agent'
			const tool = { description: '', execute: () => ({ ok: true }) }
			export default defineExecutionProfile({ id: 'local', tools: { lookup: tool, refund: tool, wipe: tool },
				async execute({ story, callTool }) { await act(story.given.order, callTool); return { decision: 'done', finalResponse: '' } } })`,
	}
	for f := range files {
		var stories, tests strings.Builder
		stories.WriteString("import { defineStory } from '@ethogram/core'\nimport { clerk } from '../agents/clerk.agent'\n")
		tests.WriteString("import { expect, test } from 'vitest'\nimport { act } from '../src/agent'\n")
		for n := f * each; n < (f+1)*each; n++ {
			fmt.Fprintf(&stories, `export const s%d = defineStory({ id: 's%[1]d', name: 'Order %[1]d', agent: clerk, description: '', given: { order: %[1]d }, when: 'Refund.',
				then: [{ id: 'a', description: 'Looks up', matcher: { kind: 'tool-called', tool: 'lookup' } }, { id: 'b', description: 'Keeps', matcher: { kind: 'tool-not-called', tool: 'wipe' } }],
				execution: { kind: 'external-profile', profile: 'local' } })`+"\n", n)
			fmt.Fprintf(&tests, `test('Order %d', async () => { const calls: string[] = []; await act(%[1]d, async (name) => calls.push(name))
				expect(calls).toContain('lookup'); expect(calls).not.toContain('wipe') })`+"\n", n)
		}
		project[fmt.Sprintf("stories/f%d.agent.stories.ts", f)] = stories.String()
		project[fmt.Sprintf("tests/f%d.test.ts", f)] = tests.String()
	}
	dir := testkit.Write(b, b.TempDir(), project)
	if err := os.Symlink(peers(b), filepath.Join(dir, "node_modules")); err != nil {
		b.Fatal(err)
	}
	return dir
}

func storyRun(b *testing.B, dir string, flags ...string) func() {
	return func() { succeed(b, testkit.Command(b, dir, append([]string{"story", "run"}, flags...)...)) }
}

func vitest(b *testing.B, dir string) func() {
	return func() { succeed(b, node(b, dir, "node_modules/vitest/vitest.mjs", "run", "--no-isolate")) }
}

func bareNode(b *testing.B) func() { return func() { succeed(b, node(b, "", "-e", "0")) } }

func BenchmarkOneStory(b *testing.B) {
	dir := storyProject(b, 1, 1)
	t := medians(15, storyRun(b, dir), bareNode(b), vitest(b, dir))
	row(ratio(t[0], t[1]) <= 3, "at most 3 times node -e 0", "one Story: %s, %.1f times node -e 0 (%s); vitest %s, %.1f times slower",
		ms(t[0]), ratio(t[0], t[1]), ms(t[1]), ms(t[2]), ratio(t[2], t[0]))
}

func BenchmarkReusedWorkers(b *testing.B) {
	dir, tenfold := storyProject(b, 100, 10), storyProject(b, 1000, 10)
	t := medians(5, storyRun(b, dir, "--reuse-workers"), bareNode(b), vitest(b, dir), storyRun(b, tenfold, "--reuse-workers"))
	row(ratio(t[2], t[0]) >= 2 && ratio(t[0], t[1]) <= 15, "2 times faster than vitest, at most 15 times node -e 0",
		"1,000 Stories, reused workers: %s, %.1f times node -e 0 (%s); vitest %s, %.1f times slower", ms(t[0]), ratio(t[0], t[1]), ms(t[1]), ms(t[2]), ratio(t[2], t[0]))
	row(ratio(t[3], t[0]) <= 10, "no faster growth than the input", "10,000 Stories, reused workers: %s, %.1f times 1,000", ms(t[3]), ratio(t[3], t[0]))
}

func BenchmarkFreshWorkers(b *testing.B) {
	jobs := fmt.Sprint("--jobs=", runtime.NumCPU())
	timed := func(job func()) time.Duration {
		start := time.Now()
		job()
		return time.Since(start)
	}
	halfTheStarts := func() {
		var starts errgroup.Group
		starts.SetLimit(runtime.NumCPU())
		for range 500 {
			starts.Go(node(b, "", "-e", "0").Run)
		}
		if err := starts.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	small, project := timed(storyRun(b, storyProject(b, 10, 10), jobs)), storyProject(b, 100, 10)
	// The bare starts stand on both sides of the run, so that a drift in the machine's speed cancels out.
	bare := timed(halfTheStarts)
	large := timed(storyRun(b, project, jobs))
	bare += timed(halfTheStarts)
	row(ratio(large, bare) <= 1.5 && ratio(large, small) <= 11, "at most 1.5 times bare starts; a run's cost does not grow with the project",
		"1,000 Stories, fresh workers: %s, %.2f times 1,000 bare Node starts (%s); %s a run, and %s among 100",
		ms(large), ratio(large, bare), ms(bare), ms(large/1000), ms(small/100))
}
