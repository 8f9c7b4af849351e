package browser_test

import (
	"encoding/json"
	"maps"
	"os/exec"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// A server is the built binary, reached through MCP alone.
type server struct {
	*testkit.Client
	t   testing.TB
	dir string
	cmd *exec.Cmd
}

// newServer starts a server in a new project with the given config.
func newServer(t testing.TB, config string) *server {
	t.Helper()
	return startServer(t, testkit.Command, config)
}

// newPlainServer has no race detector, which would cost more than the browser in a long run at 60 Hz.
func newPlainServer(t testing.TB, env ...string) *server {
	t.Helper()
	return startServer(t, testkit.PlainCommand, "{}", env...)
}

func startServer(t testing.TB, command func(testing.TB, string, ...string) *exec.Cmd, config string, env ...string) *server {
	t.Helper()
	pagetest.Require(t)
	s := &server{t: t, dir: testkit.Write(t, t.TempDir(), map[string]string{".behavior-mcp.json": config})}
	s.cmd = command(t, s.dir, "behavior", "run", "--root", s.dir)
	s.cmd.Env = append(s.cmd.Env, env...)
	s.Client = testkit.Stdio(t, s.cmd)
	return s
}

func (s *server) try(tool, action string, args params) testkit.Result {
	s.t.Helper()
	all := params{"action": action}
	maps.Copy(all, args)
	return s.Call(tool, all)
}

func (s *server) call(tool, action string, args params) testkit.Result {
	s.t.Helper()
	result := s.try(tool, action, args)
	if result.IsError {
		s.t.Fatalf("%s %s: %s", tool, action, result.Text())
	}
	return result
}

func (s *server) register(name, tree string) {
	s.t.Helper()
	s.call("manage_behaviors", "register", params{"name": name, "tree": json.RawMessage(tree)})
}

func (s *server) load(name string, target params) string {
	s.t.Helper()
	return s.call("load_behavior", "load", params{"behavior_name": name, "target": target}).Get("id").(string)
}

// leaves waits, as a model would, until the execution is no longer running.
func (s *server) leaves(id string) testkit.Result {
	s.t.Helper()
	var status testkit.Result
	testkit.Eventually(s.t, "the execution stops running", func() bool {
		status = s.call("get_status", "wait", params{"execution_id": id, "timeout_ms": 5000})
		return status.Get("status") != "running"
	})
	return status
}

func (s *server) ends(id, want string) testkit.Result {
	s.t.Helper()
	status := s.leaves(id)
	if status.Get("status") != want {
		s.t.Fatalf("want status %s, got %s", want, status.Text())
	}
	return status
}

func (s *server) board(id string) testkit.Result {
	s.t.Helper()
	return s.call("manage_blackboard", "get", params{"execution_id": id})
}
