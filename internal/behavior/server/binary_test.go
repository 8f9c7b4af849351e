package server

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func serve(t *testing.T, dir string, env ...string) (*host, *exec.Cmd) {
	cmd := testkit.Command(t, dir, "behavior", "run", "--root", dir)
	cmd.Env = append(cmd.Env, env...)
	return &host{Client: testkit.Stdio(t, cmd), t: t, dir: dir}, cmd
}

// terminal runs a behavior command under the host's root, and returns what it printed.
func (h *host) terminal(env []string, args ...string) string {
	h.t.Helper()
	cmd := testkit.Command(h.t, h.dir, append([]string{"behavior", "--root", h.dir}, args...)...)
	cmd.Env = append(cmd.Env, env...)
	outcome := testkit.Run(h.t, cmd)
	if outcome.Code != 0 {
		h.t.Fatalf("behavior %v: %+v", args, outcome)
	}
	return outcome.Stdout
}

func TestTheOfficialClientsRunATree(t *testing.T) {
	testkit.EachTypeScriptClient(t, func(t *testing.T) testkit.Target {
		return testkit.Target{Command: testkit.Command(t, t.TempDir(), "behavior", "run", "--root", ".")}
	}, func(t *testing.T, client *testkit.Client) {
		h := &host{Client: client, t: t}
		h.do("manage_behaviors register", `"name":"gate","tree":{"type":"guard","name":"blackboard_check","parameters":{"key":"go","expected":true},"children":[{"type":"action","name":"finish"}]}`)
		h.do("load_behavior load", `"behavior_name":"gait"`, "code", `"NOT_FOUND_ERROR"`)
		h.do("load_behavior load", `"behavior_name":"gate"`)
		h.do("manage_blackboard set", `"execution_id":$ID,"key":"go","value":true`)
		h.do("get_status wait", `"timeout_ms":50000`, "status", `"success"`)
		h.do("abort_behavior abort", `"execution_id":$ID`, "status", `"success"`)
		if _, err := h.Try("get_status", `{"action":5}`); err == nil {
			t.Error("a wrong argument was accepted")
		}
		if info, err := h.Request("getServerVersion", nil); testkit.At(info, "name") != "io.github.putervision/behavior-mcp" {
			t.Errorf("server = %v, %v", info, err)
		}
	})
}

func TestAfterKill9NothingClaimsToRunAndNothingIsLost(t *testing.T) {
	h, cmd := serve(t, t.TempDir())
	h.start("")
	h.do("manage_blackboard set", `"execution_id":$ID,"key":"kept","value":1`)
	watcher, _ := serve(t, h.dir)
	watcher.do("get_status current", "", "status", `"running"`)
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	watcher.do("get_status wait", `"timeout_ms":50000`, "status", `"interrupted"`)

	next, _ := serve(t, h.dir)
	next.id = h.id
	next.do("manage_blackboard get", `"execution_id":$ID`, "kept", "1")
	next.do("manage_runtime_db audit", `"limit":1`, "valid", "true", "events.0.details_json", "~interrupted")
	saved := next.do("replay_recording capture", `"execution_id":$ID`).Get("id")
	for _, source := range []string{`"execution_id":$ID`, fmt.Sprintf(`"recording_id":%q`, saved)} {
		next.do("replay_recording replay", source, "identical", "false", "complete", "false", "hole", "~end was not stored")
	}
}

func TestATerminalMintsTokensAndStopsAServer(t *testing.T) {
	secret := []string{"PENTAD_HMAC_SECRET=s3cret"}
	h, _ := serve(t, t.TempDir(), append(secret, "BEHAVIOR_MCP_DIR=elsewhere")...)
	h.start(`,"parameters":{"speed":1.50},"dispatch_token":` + h.terminal(secret, "token", "count", "--params", `{"speed":1.5}`, "--ttl", "1h"))
	h.do("load_behavior load", `"behavior_name":"count"`, "code", `"SAFETY_ERROR"`)

	h.terminal(nil, "stop", "--reason", "enough")
	h.do("get_status wait", `"timeout_ms":50000`, "status", `"aborted"`, "error", "~enough")
	// As a host may send it: as JSON text.
	again := fmt.Sprintf(`"behavior_name":"count","dispatch_token":%q`, h.terminal(secret, "token", "count", "--ttl", "1h"))
	h.do("load_behavior load", again, "code", `"SAFETY_ERROR"`, "error", "~kill switch")
	h.terminal(nil, "stop", "--reset")
	h.do("load_behavior load", again, "status", `"running"`)
}

func TestCommands(t *testing.T) { testkit.Scripts(t, "testdata") }
