//go:build linux

package soak

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

func story(t *testing.T) *subject {
	dir := testkit.Write(t, t.TempDir(), map[string]string{
		"package.json":        `{"name": "soak"}`,
		"ethogram.config.mjs": `export default {}`,
		"agents/a.agent.ts":   `export const agent = { id: 'a', name: 'A', description: '', icon: 'search' }`,
		"stories/s.agent.stories.ts": `import { defineStory } from '@ethogram/core'
			import { agent } from '../agents/a.agent'
			export const [fine, exits, spins, litters] = ['fine', 'exits', 'spins', 'litters'].map((id) => defineStory({
				id, name: id, agent, description: '', when: 'Go.', execution: { kind: 'external-profile', profile: 'p' },
				then: [{ id: 'e', description: 'Looks', matcher: { kind: 'tool-called', tool: 'look' } }] }))`,
		"execution/p.profile.ts": `import { spawn } from 'node:child_process'
			import { defineExecutionProfile } from '@ethogram/core'
			export default defineExecutionProfile({ id: 'p', tools: { look: { description: '', execute: () => ({}) } },
				async execute({ story, callTool }) {
					if (story.id === 'exits') process.exit(3)
					if (story.id === 'spins') for (;;);
					if (story.id === 'litters') { spawn('sleep', ['600']); console.log('noise') }
					await callTool('look', {})
					return { decision: '', finalResponse: '' } } })`,
	})
	s := newSubject(t, dir, 1, "story", "serve")
	c := testkit.Stdio(t, s.cmd)
	args := func(id string) object {
		got := expect(t, c, "ethogram_get_story", object{"storyId": id}, "ok", true)
		return object{"storyId": id, "expectedRevision": got.Get("data.revision"), "expectedStoryDigest": got.Get("data.storyDigest"), "acknowledgeExternalEffects": true}
	}
	const verdict = "data.execution.evaluationResult.verdict"
	s.steps = []func(int){
		func(int) { expect(t, c, "ethogram_run_story", args("fine"), verdict, "PASS") },
		func(int) { expect(t, c, "ethogram_run_story", args("litters"), verdict, "PASS") },
		func(int) { expect(t, c, "ethogram_run_story", args("exits"), "error.code", "PROJECT_WORKER_EXITED") },
		func(n int) {
			next := args("fine")
			abandon(c, time.Duration(n%300)*time.Millisecond, "ethogram_run_story", args("spins"))
			testkit.Eventually(t, "the run lock", func() bool { return c.Call("ethogram_run_story", next).Get(verdict) == "PASS" })
		},
		func(n int) { abandon(c, time.Duration(n%50)*time.Millisecond, "ethogram_get_project", object{}) },
		func(int) { expect(t, c, "ethogram_list_stories", object{"limit": -1}, "ok", false) },
		func(int) { expect(t, c, "ethogram_explain", object{"question": "How do I run a Story?"}, "ok", true) },
	}
	s.verify = func() { s.steps[0](0) }
	return s
}

func behavior(t *testing.T) *subject {
	s := newSubject(t, t.TempDir(), 2, "behavior", "run")
	c := testkit.Stdio(t, s.cmd)
	register := func(name string, n int) {
		tree := object{"type": "action", "name": "sleep", "parameters": object{"ms": n + 1}}
		expect(t, c, "manage_behaviors", object{"action": "register", "name": name, "tree": tree}, "name", name)
	}
	register("nap", 100)
	load := func(more object) any {
		more["action"] = "load"
		return expect(t, c, "load_behavior", more, "status", "running").Get("id")
	}
	control := func(id any, action, status string) {
		expect(t, c, "abort_behavior", object{"action": action, "execution_id": id}, "status", status)
	}
	expect(t, c, "manage_behaviors", `{"action":"register","name":"hold","tree":{"type":"action","name":"key_hold","parameters":{"key":"ArrowLeft"}}}`, "name", "hold")
	var registered sync.Map
	s.steps = []func(int){
		func(n int) { register(fmt.Sprint("t", n), n); registered.Store(fmt.Sprint("t", n), true) },
		func(n int) {
			id := load(object{"behavior_name": "nap"})
			expect(t, c, "manage_blackboard", object{"action": "set", "execution_id": id, "key": "n", "value": n}, "n", float64(n))
			abandon(c, 60*time.Millisecond, "get_status", object{"action": "wait", "execution_id": id, "timeout_ms": 50_000})
			control(id, "pause", "paused")
			control(id, "resume", "running")
			control(id, "abort", "aborted")
			expect(t, c, "manage_blackboard", object{"action": "get", "execution_id": id}, "n", float64(n))
			expect(t, c, "replay_recording", object{"action": "replay", "execution_id": id}, "identical", true)
		},
		func(int) {
			id := load(object{"behavior_name": "nap", "mode": "once"})
			expect(t, c, "get_status", object{"action": "wait", "execution_id": id, "timeout_ms": 50_000}, "status", "success")
		},
		func(int) {
			expect(t, c, "manage_behaviors", `{"action":"register","name":"bad","tree":{"type":"sequnce"}}`, "code", "VALIDATION_ERROR")
		},
		func(int) { expect(t, c, "get_metrics", object{"action": "drain_spool"}, "action", "drain_spool") },
		func(n int) {
			if n%50 == 5 { // a browser is heavy, so now and then
				control(load(object{"behavior_name": "hold", "target": object{"url": "sample:game"}}), "abort", "aborted")
			}
		},
	}
	s.verify = func() {
		expect(t, c, "manage_runtime_db", object{"action": "audit"}, "valid", true)
		for name := range registered.Range {
			expect(t, c, "manage_behaviors", object{"action": "get", "name": name}, "name", name)
		}
	}
	return s
}

func notebook(t *testing.T) *subject {
	dir := t.TempDir()
	s := newSubject(t, dir, 2, "notebook", "serve", "--dir", dir, "--port", "0")
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.cmd.Process.Kill(); _ = s.cmd.Wait() })
	var address string
	testkit.Eventually(t, "the address", func() bool {
		address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(s.log())
		return address != ""
	})
	c := testkit.Connect(t, testkit.Target{URL: "http://" + address + "/mcp"}, nil)
	proposal := func(id string) object {
		return object{"body": "About " + id, "frontmatter": object{"id": id, "title": id, "proposal_kind": "orphan", "proposed_by": "curate", "proposed_at": "2026-01-02"}}
	}
	var checks sync.Map // one for each acknowledged write
	s.steps = []func(int){
		func(n int) {
			id := fmt.Sprint("p", n)
			expect(t, c, "write_proposal", proposal(id), "id", id)
			expect(t, c, "update_proposal_status", object{"id": id, "status": "applied"}, "status", "applied")
			checks.Store(n, func() { expect(t, c, "read_proposal", object{"id": id}, "frontmatter.status", "applied") })
		},
		func(n int) {
			id, result := fmt.Sprint("p", n%7), fmt.Sprint("r", n)
			at := expect(t, c, "write_experiment", object{"proposal_id": id, "input": "i", "result": result}, "proposal_id", id).Get("run_timestamp")
			checks.Store(n, func() {
				expect(t, c, "read_experiment", object{"proposal_id": id, "run_timestamp": at}, "result", result)
			})
		},
		func(n int) {
			id := expect(t, c, "add_gap", object{"query": fmt.Sprint("Why ", n)}, "already_present", false).Get("gap_id")
			expect(t, c, "remove_gap", object{"gap_id": id}, "removed", 1.0)
		},
		func(n int) {
			testkit.Write(t, dir, map[string]string{fmt.Sprintf("proposals/hand/h%d.md", n%20): fmt.Sprintf("---\ntitle: \"broken %d\n---\n", n)})
			expect(t, c, "search_notebook", object{"query": "about"}, "error", nil)
		},
		func(n int) {
			abandon(c, time.Duration(n%5)*time.Millisecond, "write_proposal", proposal(fmt.Sprint("maybe", n)))
		},
		func(int) {
			resp, err := http.Post("http://"+address+"/mcp", "application/json", strings.NewReader("{oops"))
			if err != nil || resp.StatusCode != http.StatusBadRequest {
				t.Errorf("bad JSON gave %v, %v", resp, err)
				return
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
		},
		func(n int) { // a client that goes away in the middle of a body, or of a stream
			if conn, err := net.Dial("tcp", address); err == nil {
				fmt.Fprintf(conn, "%s /mcp HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n%s", []string{"POST", "GET"}[n%2], address, []string{"Content-Length: 99\r\n\r\n{", "\r\n"}[n%2])
				_ = conn.Close()
			}
		},
	}
	s.verify = func() {
		for _, check := range checks.Range {
			check.(func())()
		}
	}
	return s
}
