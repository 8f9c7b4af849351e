package bench

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

var servers = [][]string{{"story", "serve"}, {"behavior", "run"}, {"notebook", "serve", "--stdio", "--dir", "."}}

// listTools starts a stdio server and returns once it has listed its tools.
func listTools(b *testing.B, cmd *exec.Cmd) (stop func()) {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	replies := bufio.NewReader(out)
	for _, step := range [][2]string{
		{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"b","version":"0"}}}`, "serverInfo"},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, "inputSchema"},
	} {
		_, _ = io.WriteString(in, step[0]+"\n")
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, step[1]) {
			b.Fatalf("%v answered %q, %v", cmd.Args, reply, err)
		}
	}
	return func() {
		_ = in.Close()
		_ = cmd.Wait()
	}
}

func BenchmarkStartUp(b *testing.B) {
	peers(b)
	dir := b.TempDir()
	times, memory := make([][]time.Duration, len(servers)+1), make([][]float64, len(servers)+1)
	for range 21 {
		commands := []*exec.Cmd{node(b, "peers", "server.mjs")}
		for _, args := range servers {
			commands = append(commands, testkit.Command(b, dir, args...))
		}
		for i, cmd := range commands {
			start := time.Now()
			stop := listTools(b, cmd)
			times[i] = append(times[i], time.Since(start))
			memory[i] = append(memory[i], testkit.UsageOf(b, cmd.Process.Pid).ResidentMiB)
			stop()
		}
	}
	peerTime, peerMemory := median(times[0]), median(memory[0])
	for i, args := range servers {
		took, held := median(times[i+1]), median(memory[i+1])
		row(ratio(peerTime, took) >= 12 && held < peerMemory/2, "12 times faster, under half the memory",
			"%s, spawn to tools/list: %s and %.0f MiB; TypeScript SDK %s and %.0f MiB: %.1f times faster, %.2f of the memory",
			args[0], ms(took), held, ms(peerTime), peerMemory, ratio(peerTime, took), held/peerMemory)
	}
}

// BenchmarkIdle watches each server after it has done its main job once.
func BenchmarkIdle(b *testing.B) {
	const settle, watch = 5 * time.Second, 20 * time.Second
	dir := storyProject(b, 1, 1)
	work := []func(*testkit.Client){
		func(c *testkit.Client) { mustCall(b, c, "ethogram_get_project", nil) },
		func(c *testkit.Client) {
			mustCall(b, c, "manage_behaviors", `{"action":"register","name":"nap","tree":{"type":"action","name":"idle"}}`)
			mustCall(b, c, "load_behavior", `{"action":"load","behavior_name":"nap"}`)
			mustCall(b, c, "abort_behavior", `{"action":"abort"}`)
		},
		func(c *testkit.Client) { mustCall(b, c, "write_proposal", proposal("one", "create", "")) },
	}
	var pids []int
	for i, args := range servers {
		cmd := testkit.Command(b, dir, args...)
		work[i](testkit.Stdio(b, cmd))
		pids = append(pids, cmd.Process.Pid)
	}
	time.Sleep(settle)
	var before []testkit.Usage
	for _, pid := range pids {
		before = append(before, testkit.UsageOf(b, pid))
	}
	time.Sleep(watch)
	for i, pid := range pids {
		now := testkit.UsageOf(b, pid)
		wakeUps := now.WakeUps - before[i].WakeUps
		row(wakeUps == 0 && now.ResidentMiB <= 30, "no wake-ups, at most 30 MiB",
			"%s, idle after work: %d wake-ups in %v, %.1f MiB resident (%.1f private)", servers[i][0], wakeUps, watch, now.ResidentMiB, now.PrivateMiB)
	}
}

func mustCall(b *testing.B, c *testkit.Client, tool string, args any) testkit.Result {
	result := c.Call(tool, args)
	if result.IsError || result.Get("error") != nil {
		b.Fatalf("%s: %s", tool, result.Text())
	}
	return result
}
