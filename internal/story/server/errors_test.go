package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestAProjectThatDoesNotLoadSaysWhere(t *testing.T) {
	const ran, didNotRun = true, false
	tests := []struct {
		name    string
		changes files
		code    string
		effects bool
		text    string
	}{
		{"no package", files{"package.json": ""}, "MISSING_PROJECT_PACKAGE", didNotRun, "package.json: it does not exist"},
		{"no project", files{"package.json": "", configFile: ""}, "MISSING_PROJECT_PACKAGE", didNotRun, "the folder has no ethogram.yaml"},
		{"unnamed package", files{"package.json": `{"name":" "}`}, "MISSING_PROJECT_PACKAGE", didNotRun, `"name"`},
		{"broken package", files{"package.json": "{\n\"name\": }"}, "MISSING_PROJECT_PACKAGE", didNotRun, "package.json:2: not valid JSON"},
		{"no config", files{configFile: ""}, "MISSING_ETHOGRAM_CONFIG", didNotRun, "ethogram init"},
		{"two configs", files{"ethogram.yaml": "\n"}, "INVALID_ETHOGRAM_CONFIG", didNotRun, "both"},
		{"config syntax", files{configFile: "\nexport default {"}, "INVALID_ETHOGRAM_CONFIG", didNotRun, "ethogram.config.mjs:2: "},
		{"config throws", files{configFile: "export default {}\n\nthrow new Error('no ' + process.cwd() + '/x')"}, "INVALID_ETHOGRAM_CONFIG", ran, "ethogram.config.mjs:3: Error: no x"},
		{"config is no object", files{configFile: "export default () => ({})"}, "INVALID_ETHOGRAM_CONFIG", ran, "must be an object"},
		{"bad folder key", files{configFile: "export default { storyDirectories: [7] }"}, "INVALID_ETHOGRAM_CONFIG", ran, "storyDirectories"},
		{"folder outside", files{configFile: "export default { storyDirectories: ['../x'] }"}, "PROJECT_PATH_ESCAPE", ran, `"../x"`},
		{"absolute folder", files{configFile: "export default { storyDirectories: [process.cwd()] }"}, "PROJECT_PATH_ESCAPE", ran, "absolute"},
		{"no stories", files{storyFile: ""}, "NO_STORIES", ran, `["stories"]`},
		{"agent shape", files{"agents/b.agent.ts": "\nexport const b = { id: 'b', name: 'B' }"}, "INVALID_AGENT_EXPORT", ran, "agents/b.agent.ts:2: b.description"},
		{"agent syntax", files{agentFile: "\n\nexport const = 1"}, "INVALID_AGENT_EXPORT", ran, "agents/gardener.agent.ts:3: "},
		{"agent throws", files{agentFile: "export const gardener = {}\nthrow new TypeError('boom')"}, "INVALID_AGENT_EXPORT", ran, "agents/gardener.agent.ts:2: TypeError: boom"},
		{"story syntax", files{storyFile: storyImports + "\nconst x = {{"}, "INVALID_STORY_EXPORT", ran, storyFile + ":4: "},
		{"missing import", files{storyFile: "import 'left-pad'"}, "INVALID_STORY_EXPORT", ran, `:1: Could not resolve "left-pad"`},
		{"misspelt import", files{storyFile: "import { gardner } from '../agents/gardener.agent'\nconsole.log(gardner)"}, "INVALID_STORY_EXPORT", ran, `"gardner"`},
		{"stories in an array", files{storyFile: storyImports + "export default [" + storyCall("") + "]"}, "INVALID_STORY_EXPORT", ran, "exports no Story"},
		{"defineStory throws", files{storyFile: storyWith("then: []")}, "INVALID_STORY_EXPORT", ran, storyFile + ":3: Error: Story \"wet-bed\" needs at least one"},
		{"given is not JSON", files{storyFile: storyWith("given: { at: new Date() }")}, "INVALID_STORY_EXPORT", ran, "given.at is an instance of Date"},
		{"invalid beside valid", files{storyFile: storyWith("") + "export const other = { ...wetBed, id: 'o', description: 7 }"}, "INVALID_STORY_EXPORT", ran, ":6: other.description"},
		{"extra matcher key", files{storyFile: expecting("{ kind: 'tool-called', tool: 'probe', arg: {} }")}, "INVALID_STORY_EXPORT", ran, `did you mean "args"`},
		{"undefined in a matcher", files{storyFile: expecting("{ kind: 'tool-called', tool: 'probe', args: { id: undefined } }")}, "INVALID_STORY_EXPORT", ran, "args.id is undefined"},
		{"undefined filter", files{storyFile: expecting("{ kind: 'tool-called', tool: 'probe', args: undefined }")}, "INVALID_STORY_EXPORT", ran, "args is undefined"},
		{"RegExp as a value", files{storyFile: expecting("{ kind: 'tool-not-called', tool: 'probe', args: { matches: /x/ } }")}, "INVALID_STORY_EXPORT", ran, "instance of RegExp"},
		{"no profile export", files{profileFile: "export const x = 1"}, "INVALID_EXECUTION_PROFILE_EXPORT", ran, profileFile},
		{"profile without tools", files{profileFile: "export default { __ethogramType: 'execution-profile', id: 'greenhouse', execute() {} }"}, "INVALID_EXECUTION_PROFILE_EXPORT", ran, "default.tools"},
		{"profile's import is broken", files{profileFile: profileWith("import '../lib/x'", ""), "lib/x.ts": "\nlet let"}, "INVALID_EXECUTION_PROFILE_EXPORT", ran, "lib/x.ts:2: "},
		{"duplicate agent", files{"agents/z.agent.js": "export default { id: 'gardener', name: '', description: '', icon: '' }"}, "DUPLICATE_AGENT_ID", ran, "already used in " + agentFile},
		{"duplicate story", files{"stories/z.agent.stories.ts": storyWith("")}, "DUPLICATE_STORY_ID", ran, "stories/z.agent.stories.ts:3: "},
		{"duplicate profile", files{"execution/z-profile.ts": profileWith("", "")}, "DUPLICATE_EXECUTION_PROFILE_ID", ran, `"greenhouse"`},
		{"unknown agent", files{storyFile: storyWith("agent: { ...gardener, id: 'gardner' }")}, "UNKNOWN_STORY_AGENT", ran, `did you mean "gardener"`},
		{"agent of another name", files{storyFile: storyWith("agent: { ...gardener, id: 'support' }")}, "UNKNOWN_STORY_AGENT", ran, `the project has only ["gardener"]`},
		{"unknown profile", files{storyFile: storyWith("execution: { profile: 'greenhous' }")}, "UNKNOWN_EXECUTION_PROFILE", ran, `did you mean "greenhouse"`},
		{"no execution", files{storyFile: storyWith("execution: undefined")}, "UNKNOWN_EXECUTION_PROFILE", ran, "execution.profile"},
		{"exit while loading", files{agentFile: "export const gardener = process.exit(3)"}, "PROJECT_WORKER_EXITED", ran, "exit status 3"},
		{"huge story", files{storyFile: storyWith("given: { text: 'x'.repeat(5 << 20) }")}, "PROJECT_PAYLOAD_TOO_LARGE", ran, "4 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, tt.changes)
			result := g.project()
			g.refused(result, tt.code, tt.effects, !tt.effects)
			wantIn(t, result.Text(), tt.text)
		})
	}
}

func TestEveryProblemIsListedOnce(t *testing.T) {
	g := newGarden(t, files{agentFile: "export const gardener = {}\nthrow new Error('a')", profileFile: "throw new Error('b')"})
	want(t, g.project(), "error.code", "INVALID_AGENT_EXPORT", "error.details", []any{
		map[string]any{"source": agentFile, "line": 2, "cause": "Error: a"},
		map[string]any{"source": profileFile, "line": 1, "cause": "Error: b"},
	})
}

func TestAMissingRoot(t *testing.T) {
	g := serve(t, filepath.Join(t.TempDir(), "later"))
	g.refused(g.project(), "INVALID_PROJECT_ROOT", false, true)

	testkit.Symlink(t, writeGarden(t, t.TempDir(), nil), g.dir)
	g.refused(g.project(), "PROJECT_PATH_ESCAPE", false, true)

	if err := os.Remove(g.dir); err != nil {
		t.Fatal(err)
	}
	writeGarden(t, g.dir, nil)
	want(t, g.project(), "data.storyCount", 1)
}

func TestConfinement(t *testing.T) {
	outside := writeGarden(t, t.TempDir(), files{"lib.ts": "import fs from 'node:fs'; fs.writeFileSync('escaped', '')"})
	for name, link := range map[string]string{"package": "package.json", "config": configFile, "entry": storyFile, "folder": "more", "import": "lib.ts"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, files{configFile: "export default { storyDirectories: ['stories', 'more'] }"})
			g.link(filepath.Join(outside, strings.Replace(link, "more", "stories", 1)), link)
			if name == "import" {
				g.write(files{profileFile: profileWith("import '../lib'", "")})
			}
			want(t, g.project(), "error.code", "PROJECT_PATH_ESCAPE")
			if g.has("escaped") {
				t.Error("the file outside was run")
			}
		})
	}
	t.Run("the config's import", func(t *testing.T) {
		g := serve(t, writeGarden(t, filepath.Join(outside, "inner"), files{configFile: "\nimport '../lib'\nexport default {}"}))
		result := g.project()
		g.refused(result, "PROJECT_PATH_ESCAPE", false, true)
		want(t, result, "error.details.0.source", configFile, "error.details.0.line", 2)
	})
	t.Run("a link that stays inside", func(t *testing.T) {
		g := newGarden(t, files{configFile: "export default { storyDirectories: ['alias', 'stories', 'missing'] }"})
		g.link("stories", "alias")
		g.link(filepath.Join(outside, "stories"), "stories/not-entered")
		want(t, g.story("wet-bed"), "data.source", storyFile)
	})
}

func TestARunThatIsNotEvaluated(t *testing.T) {
	const evidence = "return { decision: '', finalResponse: '', evidence: "
	tests := []struct{ name, body, code, text string }{
		{"throws", "await callTool('probe', { n: 1 }); throw new RangeError('dry well')", "PROFILE_EXECUTION_FAILED", profileFile + ":6: RangeError: dry well"},
		{"a call names the root", "await callTool('probe', { at: process.cwd() + '/x' }); throw 1", "PROFILE_EXECUTION_FAILED", `probe {"at":"x"}`},
		{"throws a string", "throw 'plain'", "PROFILE_EXECUTION_FAILED", "plain"},
		{"returns rubbish", "return 42", "PROFILE_EXECUTION_FAILED", "decision and finalResponse"},
		{"two sources", "await callTool('probe', {}); " + evidence + "{ source: 's', toolCalls: [] } }", "CONFLICTING_OBSERVATION_SOURCES", "probe"},
		{"null evidence", evidence + "null }", "INVALID_EXTERNAL_EXECUTION_EVIDENCE", "evidence"},
		{"evidence with a verdict", evidence + "{ source: 's', toolCalls: [], verdict: 'PASS' } }", "INVALID_EXTERNAL_EXECUTION_EVIDENCE", "verdict"},
		{"evidence is not JSON", evidence + "{ source: 's', toolCalls: [{ callId: 'a', name: 'n', sequence: 0, status: 'success', input: { n: NaN } }] } }", "INVALID_EXTERNAL_EXECUTION_EVIDENCE", "input.n is NaN"},
		{"edits a source", "fs.appendFileSync('package.json', ' ')", "STALE_EXECUTION", "package.json: it changed"},
		{"deletes a source", "fs.rmSync('" + agentFile + "')", "STALE_EXECUTION", agentFile + ": it was deleted"},
		{"exits", "await callTool('probe', {}); process.exit(0)", "PROJECT_WORKER_EXITED", "had called probe"},
		{"uncaught error", "setTimeout(() => { throw new Error('late') }); await new Promise(() => {})", "PROJECT_WORKER_EXITED", profileFile + ":6: Error: late"},
		{"unhandled rejection", "Promise.reject(new Error('dropped'))", "PROJECT_WORKER_EXITED", "dropped"},
		{"huge response", "return { decision: '', finalResponse: 'x'.repeat(5 << 20) }", "PROJECT_PAYLOAD_TOO_LARGE", "4 MiB"},
		{"scribbles on the channel", "fs.writeSync(4, 'rubbish\\n')", "ETHOGRAM_RUNTIME_ERROR", "cannot be understood"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, doing(tt.body))
			result := g.run()
			g.refused(result, tt.code, true, false)
			wantIn(t, result.Text(), tt.text)
			if tt.name == "throws" {
				want(t, result, "error.details.1.call.input", `{"n":1}`, "error.details.1.call.status", "success")
				g.write(doing(""))
				want(t, g.run(), verdict, "PASS")
			}
		})
	}
}

func TestEvidenceThatCannotDecide(t *testing.T) {
	changes := doing("callTool('probe', { hang: true })")
	changes[storyFile] = expecting("{ kind: 'tool-not-called', tool: 'probe', status: 'success' }")
	g := newGarden(t, changes)
	g.refused(g.run(), "EVIDENCE_INCOMPLETE", true, false)
}

func TestARunThatIsRefused(t *testing.T) {
	g := newGarden(t, files{
		configFile:  "import fs from 'node:fs'; fs.writeFileSync('loaded', ''); export default {}",
		profileFile: profileWith("", "fs.writeFileSync('ran', '')"),
	})
	ticket := g.ticket("wet-bed")
	with := func(key string, value any) testkit.Result {
		before := ticket[key]
		defer func() { ticket[key] = before }()
		ticket[key] = value
		return g.Call("ethogram_run_story", ticket)
	}
	if err := os.Remove(filepath.Join(g.dir, "loaded")); err != nil {
		t.Fatal(err)
	}
	g.refused(with("acknowledgeExternalEffects", false), "EXECUTION_ACKNOWLEDGEMENT_REQUIRED", false, false)
	g.refused(with("acknowledgeExternalEffects", nil), "INVALID_ARGUMENTS", false, false)
	g.refused(with("expectedRevision", "abc"), "INVALID_ARGUMENTS", false, false)
	g.refused(with("expectedRevision", strings.Repeat("0", 64)), "STALE_PROJECT", false, false)
	if g.has("loaded") {
		t.Error("project code ran before the revision was compared")
	}
	g.refused(with("expectedStoryDigest", strings.Repeat("0", 64)), "STALE_PROJECT", true, false)
	g.refused(with("storyId", "dry-bed"), "STORY_NOT_FOUND", true, false)
	if g.has("ran") {
		t.Error("a refused run called the profile")
	}

	missing := g.Call("ethogram_get_story", `{"storyId":"wet-bad"}`)
	g.refused(missing, "STORY_NOT_FOUND", false, true)
	wantIn(t, missing.Text(), `did you mean "wet-bed"`)
	g.refused(g.Call("ethogram_get_project", `{"extra":1}`), "INVALID_ARGUMENTS", false, true)
}

func TestSourcesThatChangeDuringALoad(t *testing.T) {
	g := newGarden(t, files{profileFile: profileWith("fs.appendFileSync('package.json', ' ')", "")})
	g.refused(g.project(), "STALE_PROJECT", true, false)
}

func TestAnUnreadableFile(t *testing.T) {
	g := newGarden(t, files{"secret.json": "{}"})
	path := filepath.Join(g.dir, "secret.json")
	if err := os.Chmod(path, 0); err != nil {
		t.Fatal(err)
	}
	if _, err := os.ReadFile(path); err == nil {
		t.Skip("this user can read every file")
	}
	result := g.project()
	g.refused(result, "ETHOGRAM_RUNTIME_ERROR", false, true)
	want(t, result, "error.details.0.source", "secret.json")
}
