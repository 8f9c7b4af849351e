package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/testkit"
)

// The profile does what a Story's prompt says, and answers with its process id and the Story files that it has loaded.
const profile = `import { defineExecutionProfile } from '@ethogram/core'
export default defineExecutionProfile({ id: 'p', tools: { t: { description: '', execute: (input) => input } },
  async execute({ story, callTool }) {
    await callTool('t', story.given)
    if (story.prompt === 'crash') process.exit(1)
    if (story.prompt === 'linger') setTimeout(() => { throw new Error('late') }, 60_000)
    if (story.prompt === 'spawn') require('node:child_process').spawn(process.execPath, ['-e', 'setTimeout(() => {}, 600_000)'], { stdio: 'ignore' })
    return { decision: String(process.pid), finalResponse: String(globalThis.loaded) }
  } })`

// storyFile has a Story for each prompt, with the ids NAME-0, NAME-1 and so on.
func storyFile(name, given string, prompts ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "import { defineStory } from '@ethogram/core'\nimport agent from '../agents/a.agent'\n;(globalThis.loaded ??= []).push(%q)\nconst given = %s\n", name, given)
	for i, prompt := range prompts {
		fmt.Fprintf(&text, `export const s%d = defineStory({ id: '%s-%d', name: 'n', description: '', agent, given, when: %q, execution: { profile: 'p' },
  then: [{ id: 'e', description: 'd', matcher: { kind: 'tool-called', tool: 't', exactArgs: given } }] })
`, i, name, i, prompt)
	}
	return text.String()
}

func newRunner(t testing.TB, reuse bool, files map[string]string) *runner.Runner {
	t.Helper()
	testkit.Node(t)
	dir := testkit.Write(t, t.TempDir(), map[string]string{
		"package.json": `{"name":"p"}`, "ethogram.config.mjs": "globalThis.loaded = ['config']; export default {}", "execution/p.profile.ts": profile,
		"agents/a.agent.ts": "export default { id: 'a', name: 'A', description: '', icon: '' }",
	})
	return runner.New(testkit.Write(t, dir, files), runner.Options{LoadTimeout: testkit.Patience, ReuseWorkers: reuse})
}

func open(t testing.TB, r *runner.Runner) *runner.Session {
	t.Helper()
	s, err := r.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// pass runs a Story that must pass, and returns its worker's process id and what that had loaded.
func pass(t testing.TB, s *runner.Session, id string) (pid, loaded string) {
	t.Helper()
	result, err := s.Run(t.Context(), s.Project.Story(id), nil)
	if err != nil || result.Evaluation.Verdict != story.Pass {
		t.Fatalf("%s: %+v, %v", id, result.Evaluation, err)
	}
	return *result.Run.Decision, *result.Run.FinalResponse
}

func TestAFreshWorkerLoadsOnlyWhatItsStoryNeeds(t *testing.T) {
	s := open(t, newRunner(t, false, map[string]string{
		"stories/a.agent.stories.ts": storyFile("a", "{}", "go"),
		"stories/b.agent.stories.ts": storyFile("b", "{}", "go"),
	}))
	first, loaded := pass(t, s, "b-0")
	if second, _ := pass(t, s, "b-0"); loaded != "config,b" || first == second {
		t.Errorf("loaded %q in process %s, then ran in %s; want config,b and two processes", loaded, first, second)
	}
}

func TestAWorkerIsReusedOnlyAfterACleanRun(t *testing.T) {
	s := open(t, newRunner(t, true, map[string]string{"stories/a.agent.stories.ts": storyFile("a", "{}", "go", "linger", "crash")}))
	first, _ := pass(t, s, "a-0")
	second, _ := pass(t, s, "a-1")
	third, _ := pass(t, s, "a-0")
	if first != second || second == third {
		t.Errorf("processes %s, %s, %s; want a new one only after the run that left a timer", first, second, third)
	}
	result, err := s.Run(t.Context(), s.Project.Story("a-2"), nil)
	if !fault.Is(err, story.CodeProjectWorkerExited) || len(result.Run.Calls) != 1 || result.Evaluation != nil {
		t.Errorf("a crash gave %+v, %v", result, err)
	}
	pass(t, s, "a-0")
}

// What the child's end sets off would happen in another Story's run.
func TestAWorkerWithWorkInFlightIsNotReused(t *testing.T) {
	s := open(t, newRunner(t, true, map[string]string{"stories/a.agent.stories.ts": storyFile("a", "{}", "spawn", "go")}))
	first, _ := pass(t, s, "a-0")
	if second, _ := pass(t, s, "a-1"); first == second {
		t.Errorf("process %s was used again while its child ran", first)
	}
}

// Such a call would be in no run's evidence.
func TestACallToolKeptFromAnEarlierRunIsAnError(t *testing.T) {
	for _, keyword := range []string{"void", "await"} {
		s := open(t, newRunner(t, true, map[string]string{
			"stories/a.agent.stories.ts": storyFile("a", "{}", "go"),
			"execution/p.profile.ts":     strings.Replace(profile, "await callTool(", keyword+" (globalThis.kept ??= callTool)(", 1),
		}))
		pass(t, s, "a-0")
		if _, err := s.Run(t.Context(), s.Project.Story("a-0"), nil); !fault.Is(err, story.CodeProfileExecutionFailed) || !strings.Contains(err.Error(), "earlier run") {
			t.Errorf("%s: got %v", keyword, err)
		}
		pass(t, s, "a-0")
	}
}

func TestAProfileThatCanReportNoCallsIsNoticed(t *testing.T) {
	run := func(more string) (*runner.Result, error) {
		s := open(t, newRunner(t, false, map[string]string{
			"stories/a.agent.stories.ts": storyFile("a", "{}", "go"),
			"execution/p.profile.ts": `import { defineExecutionProfile } from '@ethogram/core'
				export default defineExecutionProfile({ id: 'p', tools: {}, execute: () => ({ decision: '', finalResponse: '', ` + more + ` }) })`,
		}))
		return s.Run(t.Context(), s.Project.Story("a-0"), nil)
	}
	if result, err := run(""); err != nil || !result.Run.HasGap(story.GapUnwatched) {
		t.Errorf("no evidence: %+v, %v", result.Run, err)
	}
	if _, err := run("toolCalls: []"); !fault.Is(err, story.CodeProfileExecutionFailed) || !strings.Contains(err.Error(), "put them in evidence") {
		t.Errorf("misplaced calls: %v", err)
	}
}

func TestARunCannotChangeTheNextRunsMatcher(t *testing.T) {
	s := open(t, newRunner(t, true, map[string]string{
		"stories/a.agent.stories.ts": storyFile("a", "(globalThis.fixture = { n: 1 })", "go"),
		"execution/p.profile.ts":     strings.Replace(profile, "await callTool('t', story.given)", "globalThis.fixture.n = 2; await callTool('t', globalThis.fixture)", 1),
	}))
	for run := range 2 {
		result, err := s.Run(t.Context(), s.Project.Story("a-0"), nil)
		if err != nil || result.Evaluation.Verdict != story.Fail {
			t.Errorf("run %d: %+v, %v; want FAIL", run, result.Evaluation, err)
		}
	}
}

// Judged by the loaded copy, `tool-not-called` with another process's random id could never fail.
func TestARunIsJudgedByTheStoryThatItWasGiven(t *testing.T) {
	pass(t, open(t, newRunner(t, false, map[string]string{"stories/a.agent.stories.ts": storyFile("a", "{ id: Math.random() }", "go")})), "a-0")
}

func TestVerifyMindsChangesButNotNewFiles(t *testing.T) {
	r := newRunner(t, true, map[string]string{"stories/a.agent.stories.ts": storyFile("a", "{}", "go")})
	s := open(t, r)
	testkit.Write(t, r.Root(), map[string]string{"new.json": "1"})
	if err := s.Verify(); err != nil {
		t.Error(err)
	}
	testkit.Write(t, r.Root(), map[string]string{"package.json": `{"name":"q"}`})
	if err := s.Verify(); !fault.Is(err, story.CodeStaleExecution) {
		t.Errorf("Verify() = %v, want STALE_EXECUTION", err)
	}
}

// manyFiles is a project of ten Stories a file.
func manyFiles(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("stories/f%d.agent.stories.ts", i)] = storyFile(fmt.Sprint("f", i), "{}", strings.Fields(strings.Repeat("go ", 10))...)
	}
	return files
}

func BenchmarkInspect(b *testing.B) {
	for _, count := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint(count, " files"), func(b *testing.B) {
			r := newRunner(b, false, manyFiles(count))
			for b.Loop() {
				if _, err := r.Inspect(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// The cost of a run must not grow with the project.
func BenchmarkRun(b *testing.B) {
	for _, count := range []int{1, 1000} {
		for _, reuse := range []bool{false, true} {
			b.Run(fmt.Sprintf("%d files, reuse %v", count, reuse), func(b *testing.B) {
				s := open(b, newRunner(b, reuse, manyFiles(count)))
				for b.Loop() {
					pass(b, s, "f0-0")
				}
			})
		}
	}
}

// A promise that is resolved with such exports calls the function, and waits for it.
func TestAFileMayExportAFunctionCalledThen(t *testing.T) {
	stories := storyFile("a", "{}", "go") + "export function then() { throw new Error('it was awaited') }"
	pass(t, open(t, newRunner(t, false, map[string]string{"stories/a.agent.stories.ts": stories})), "a-0")
}
