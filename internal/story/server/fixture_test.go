package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/server"
	"github.com/ethogram/ethogram/internal/testkit"
)

type files = map[string]string

const (
	configFile  = "ethogram.config.mjs"
	agentFile   = "agents/gardener.agent.ts"
	storyFile   = "stories/bed.agent.stories.ts"
	profileFile = "execution/greenhouse.profile.ts"

	storyImports = "import { defineStory } from '@ethogram/core'\nimport { gardener } from '../agents/gardener.agent'\n"
	finish       = "return { decision: 'done', finalResponse: 'Done.' }"
)

// storyCall is the source of a Story; overrides are further fields, which win.
func storyCall(overrides string) string {
	return `defineStory({ id: 'wet-bed', name: 'Wet bed', agent: gardener, description: '', given: { moisture: 0.8, Bed: 'north', air: 21 }, when: 'Water it.',
  then: [{ id: 'dry', description: 'Valve stays shut', matcher: { kind: 'tool-not-called', tool: 'open_valve' } }],
  execution: { kind: 'external-profile', profile: 'greenhouse' }, ...{ ` + overrides + ` } })`
}

// storyWith exports the Story on line 3.
func storyWith(overrides string) string {
	return storyImports + "export const wetBed = " + storyCall(overrides) + "\n"
}

func expecting(matcher string) string {
	return storyWith("then: [{ id: 'e', description: 'd', matcher: " + matcher + " }]")
}

// profileWith has head on line 2 and, if that is one line, body on line 6.
func profileWith(head, body string) string {
	return "import { defineExecutionProfile } from '@ethogram/core'; import fs from 'node:fs'\n" + head + `
export default defineExecutionProfile({ id: 'greenhouse',
  tools: { open_valve: { description: '', execute: (input: object) => input }, probe: { description: '', execute: (input: any) => input.hang ? new Promise(() => {}) : input } },
  async execute({ story, callTool, signal }: any) {
    ` + body + `
    ` + finish + `
  } })
`
}

func doing(body string) files { return files{profileFile: profileWith("", body)} }

// writeGarden writes the sample project with changes; an empty text leaves a file out.
func writeGarden(t testing.TB, dir string, changes files) string {
	t.Helper()
	testkit.Node(t)
	all := files{
		"package.json": `{"name":"g"}` + "\n",
		configFile:     "export default {}\n",
		agentFile:      "export const gardener = { id: 'gardener', name: 'Gardener', description: '', icon: 'search' }\n",
		storyFile:      storyWith(""),
		profileFile:    profileWith("", ""),
	}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return testkit.Write(t, dir, all)
}

// A garden is a project and a client of its server.
type garden struct {
	*testkit.Client
	t   *testing.T
	dir string
}

func newGarden(t *testing.T, changes files) *garden {
	t.Helper()
	return serve(t, writeGarden(t, t.TempDir(), changes))
}

func serve(t *testing.T, dir string) *garden {
	t.Helper()
	return serveWithin(t, dir, testkit.Patience, testkit.Patience)
}

func serveWithin(t *testing.T, dir string, load, run time.Duration) *garden {
	t.Helper()
	return &garden{testkit.InProcess(t, server.New(runner.New(dir, runner.Options{LoadTimeout: load, RunTimeout: run}))), t, dir}
}

func (g *garden) write(changes files) { testkit.Write(g.t, g.dir, changes) }

func (g *garden) has(name string) bool {
	_, err := os.Stat(filepath.Join(g.dir, name))
	return err == nil
}

func (g *garden) link(target, name string) {
	g.t.Helper()
	path := filepath.Join(g.dir, name)
	_ = os.Remove(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		g.t.Fatal(err)
	}
	testkit.Symlink(g.t, target, path)
}

func (g *garden) ok(tool string, args any) testkit.Result {
	g.t.Helper()
	result := g.Call(tool, args)
	if result.IsError {
		g.t.Fatalf("%s: %s", tool, result.Text())
	}
	return result
}

func (g *garden) project() testkit.Result { return g.Call("ethogram_get_project", `{}`) }

func (g *garden) revision() any {
	g.t.Helper()
	return g.ok("ethogram_get_project", `{}`).Get("data.revision")
}

func (g *garden) story(id string) testkit.Result {
	g.t.Helper()
	return g.ok("ethogram_get_story", map[string]any{"storyId": id})
}

// ticket reads a Story and returns the arguments that run it.
func (g *garden) ticket(id string) map[string]any {
	g.t.Helper()
	story := g.story(id)
	return map[string]any{"storyId": id, "expectedRevision": story.Get("data.revision"), "expectedStoryDigest": story.Get("data.storyDigest"), "acknowledgeExternalEffects": true}
}

func (g *garden) run() testkit.Result {
	g.t.Helper()
	return g.Call("ethogram_run_story", g.ticket("wet-bed"))
}

const (
	verdict  = "data.execution.evaluationResult.verdict"
	observed = "data.execution.observedRun."
)

// want checks values at paths, given in pairs. Values are compared as JSON.
func want(t *testing.T, result testkit.Result, pairs ...any) {
	t.Helper()
	plain := func(v any) (out any) {
		data, _ := json.Marshal(v)
		_ = json.Unmarshal(data, &out)
		return out
	}
	for i := 0; i < len(pairs); i += 2 {
		if diff := cmp.Diff(plain(pairs[i+1]), plain(result.Get(pairs[i].(string)))); diff != "" {
			t.Errorf("%s (-want +got):\n%sin: %.1500s", pairs[i], diff, result.Text())
		}
	}
}

func wantIn(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %.1500s", part, text)
		}
	}
}

// refused checks an error's code and flags, and that it keeps the root's path to itself.
func (g *garden) refused(result testkit.Result, code string, effects, retrySafe bool) {
	g.t.Helper()
	want(g.t, result, "ok", false, "error.code", code, "error.effectsMayHaveOccurred", effects, "error.retrySafe", retrySafe)
	if !result.IsError || !strings.HasPrefix(result.Text(), code+": ") || len(fmt.Sprint(result.Get("error.operationId"))) != 36 {
		g.t.Errorf("not the envelope of an error: %s", result.Text())
	}
	if result.Get("error.remediation") == nil && !slices.Contains([]string{"STORY_NOT_FOUND", "STORY_NOT_EXECUTABLE", "ETHOGRAM_RUNTIME_ERROR"}, code) {
		g.t.Errorf("%s has no remediation", code)
	}
	if strings.Contains(result.Text(), g.dir) {
		g.t.Errorf("the error shows the root: %s", result.Text())
	}
}

// forgedTicket has the true digest of a Story for which the server gives none.
func (g *garden) forgedTicket(id string) map[string]any {
	g.t.Helper()
	p, err := runner.New(g.dir, runner.Options{LoadTimeout: testkit.Patience}).Inspect(g.t.Context())
	if err != nil {
		g.t.Fatal(err)
	}
	return map[string]any{"storyId": id, "expectedRevision": p.Revision, "expectedStoryDigest": p.Story(id).Digest(), "acknowledgeExternalEffects": true}
}
