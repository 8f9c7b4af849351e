//go:build linux

package server_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

// spawnChild leaves a child that ignores SIGTERM, and writes both process ids to the file pids.
const spawnChild = `const child = require('child_process').spawn('sh', ['-c', 'trap "" TERM; sleep 600'], { stdio: 'inherit' })
    fs.writeFileSync('pids.tmp', process.pid + ' ' + child.pid); fs.renameSync('pids.tmp', 'pids');`

const stubborn = "process.on('SIGTERM', () => {}); await callTool('probe', {}); " + spawnChild + " for (;;) {}"

func (g *garden) await(name string) {
	g.t.Helper()
	testkit.Eventually(g.t, "the file "+name, func() bool { return g.has(name) })
}

// gone reports whether the processes in pids are dead, reaped or not.
func (g *garden) gone() bool {
	for pid := range strings.FieldsSeq(testkit.Read(g.t, g.dir, "pids")) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			return false
		}
	}
	return true
}

// start runs the Story in the background. The result is empty if the call itself failed.
func (g *garden) start(ctx context.Context) <-chan testkit.Result {
	params, done := &mcp.CallToolParams{Name: "ethogram_run_story", Arguments: g.ticket("wet-bed")}, make(chan testkit.Result, 1)
	go func() {
		result, _ := g.Session.CallTool(ctx, params)
		done <- testkit.Result{CallToolResult: result}
	}()
	return done
}

// tooShort calls try with ever more time, until that is enough to reach the code that hangs.
func tooShort(t *testing.T, try func(limit time.Duration) (reached bool)) {
	t.Helper()
	for limit := 500 * time.Millisecond; !try(limit); limit *= 2 {
		if limit > testkit.Patience {
			t.Fatal("the project never started")
		}
	}
}

func TestATimeoutEndsTheWholeGroupBeforeTheReply(t *testing.T) {
	t.Parallel()
	dir := writeGarden(t, t.TempDir(), doing(stubborn))
	tooShort(t, func(limit time.Duration) bool {
		g := serveWithin(t, dir, testkit.Patience, limit)
		result := g.run()
		if !g.has("pids") {
			return false
		}
		g.refused(result, "PROJECT_WORKER_TIMEOUT", true, false)
		want(t, result, "error.details.0.call.name", "probe")
		if !g.gone() {
			t.Error("a process outlived the reply")
		}
		return true
	})
}

func TestALoadCanTimeOut(t *testing.T) {
	t.Parallel()
	dir := writeGarden(t, t.TempDir(), files{profileFile: profileWith(spawnChild+"await new Promise(() => {})", "")})
	tooShort(t, func(limit time.Duration) bool {
		g := serveWithin(t, dir, limit, testkit.Patience)
		result := g.project()
		if g.has("pids") {
			g.refused(result, "PROJECT_WORKER_TIMEOUT", true, false)
			wantIn(t, result.Text(), "--load-timeout-ms")
		}
		return g.has("pids")
	})
}

func TestAFinishedRunLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	g := newGarden(t, doing(spawnChild+"setInterval(() => {}, 1000)"))
	want(t, g.run(), verdict, "PASS")
	if !g.gone() {
		t.Error("a process outlived the reply")
	}
}

func TestRunningOutOfMemory(t *testing.T) {
	t.Parallel()
	g := newGarden(t, doing("const kept = []; for (;;) kept.push(new Array(4e6).fill(1.5))"))
	result := g.run()
	g.refused(result, "PROJECT_WORKER_EXITED", true, false)
	wantIn(t, result.Text(), "out of memory")
}

func TestOneRunAtATimeAndCancellation(t *testing.T) {
	t.Parallel()
	g := newGarden(t, doing(`if (!fs.existsSync('pids')) { `+spawnChild+` await new Promise(() => {}) }`))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := g.start(ctx)
	g.await("pids")
	ticket := g.ticket("wet-bed") // an inspection may overlap the run
	g.refused(g.Call("ethogram_run_story", ticket), "RUN_IN_PROGRESS", false, false)

	cancel()
	<-done
	var next testkit.Result
	testkit.Eventually(t, "the run lock", func() bool {
		next = g.Call("ethogram_run_story", ticket)
		return next.Get("error.code") != "RUN_IN_PROGRESS"
	})
	want(t, next, verdict, "PASS")
	if !g.gone() {
		t.Error("a process outlived the run lock")
	}
}

// A busy machine may not get to the handler before SIGKILL, so the test tries until it does.
func TestTheProfileHearsOfATimeout(t *testing.T) {
	t.Parallel()
	dir := writeGarden(t, t.TempDir(), doing("signal.addEventListener('abort', () => fs.writeFileSync('aborted', '')); await new Promise(() => {})"))
	tooShort(t, func(limit time.Duration) bool {
		g := serveWithin(t, dir, testkit.Patience, limit)
		want(t, g.run(), "error.code", "PROJECT_WORKER_TIMEOUT")
		return g.has("aborted")
	})
}

func TestACancelledRunIsNotEvaluated(t *testing.T) {
	t.Parallel()
	g := newGarden(t, doing("const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve)); "+spawnChild+" await aborted"))
	g.refused(g.cancelled("ethogram_run_story", g.ticket("wet-bed")), "OPERATION_CANCELLED", true, false)
}

func TestACancelledLoadEndsItsProcesses(t *testing.T) {
	t.Parallel()
	g := newGarden(t, files{profileFile: profileWith(spawnChild+"await new Promise(() => {})", "")})
	g.refused(g.cancelled("ethogram_get_project", files{}), "OPERATION_CANCELLED", true, false)
}

// cancelled calls a tool, cancels the call once the file pids is there, and returns the reply, which must
// come after those processes are gone. Client libraries stop listening when they cancel, so it speaks the protocol itself.
func (g *garden) cancelled(tool string, args any) testkit.Result {
	t := g.t
	conn, err := (&mcp.CommandTransport{Command: serveCommand(t, g.dir)}).Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	send := func(id any, method string, params any) {
		request := &jsonrpc.Request{Method: method}
		request.ID, _ = jsonrpc.MakeID(id)
		request.Params, _ = json.Marshal(params)
		if err := conn.Write(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	receive := func() (result mcp.CallToolResult) {
		message, err := conn.Read(t.Context())
		if err != nil || json.Unmarshal(message.(*jsonrpc.Response).Result, &result) != nil {
			t.Fatal(message, err)
		}
		return result
	}
	send("hello", "initialize", files{"protocolVersion": "2025-11-25"})
	receive()
	send("call", "tools/call", map[string]any{"name": tool, "arguments": args})
	g.await("pids")
	send(nil, "notifications/cancelled", files{"requestId": "call"})
	result := receive()
	if !g.gone() {
		t.Error("a process outlived the reply")
	}
	return testkit.Result{CallToolResult: &result}
}

func TestTheServersEndIsTheWorkersEnd(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			body := map[syscall.Signal]string{syscall.SIGTERM: spawnChild + "await new Promise(() => {})", syscall.SIGKILL: stubborn}[signal]
			dir := writeGarden(t, t.TempDir(), doing(body))
			cmd := serveCommand(t, dir)
			g := &garden{testkit.Stdio(t, cmd), t, dir}
			done := g.start(t.Context())
			g.await("pids")
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			// A server that is short of time to close may leave without answering.
			if result := <-done; result.CallToolResult != nil {
				g.refused(result, "PROJECT_WORKER_EXITED", true, false)
			}
			testkit.Eventually(t, "the worker and its child to go", g.gone)
		})
	}
}

func TestNodeIsFoundOnABarePath(t *testing.T) {
	t.Parallel()
	dir := writeGarden(t, t.TempDir(), doing("return { decision: '', finalResponse: process.env.PATH }"))
	node, err := exec.LookPath("node")
	testkit.Need(t, "Node", err)
	home := &garden{t: t, dir: t.TempDir()}
	home.link("/bin/false", ".nvm/versions/node/v9.0.0/bin/node")
	home.link(node, ".nvm/versions/node/v20.10.0/bin/node")
	with := func(env ...string) *garden {
		cmd := serveCommand(t, dir)
		cmd.Env = append(append(cmd.Env, "PATH=/nowhere", "HOME="+home.dir, "ETHOGRAM_NODE="), env...)
		return &garden{testkit.Stdio(t, cmd), t, dir}
	}
	wantIn(t, with().run().Get(observed+"finalResponse"), "v20.10.0/bin:/nowhere")

	g := with("ETHOGRAM_NODE=/nowhere/node")
	result := g.project()
	g.refused(result, "PROJECT_WORKER_EXITED", false, true)
	wantIn(t, result.Get("error.remediation"), "ETHOGRAM_NODE")
	want(t, g.ok("ethogram_doctor", `{}`), "data.status", "not-ready", "data.checks.0.status", "fail", "data.checks.0.code", nil)
}
