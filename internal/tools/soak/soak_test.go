//go:build linux

package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

var length = flag.Duration("soak", 0, "how long to soak the servers")

const (
	pause = 25 * time.Millisecond // between one client's steps
	quiet = 3 * time.Second       // before a server is measured
)

// A subject is a running server and what to do to it.
type subject struct {
	cmd     *exec.Cmd
	log     func() string
	clients int
	steps   []func(n int) // n is different at every step
	verify  func()
}

func TestSoak(t *testing.T) {
	if *length == 0 {
		t.Skip("run with make soak")
	}
	var all sync.WaitGroup // t.Parallel would run only as many at once as there are cores
	for name, start := range map[string]func(*testing.T) *subject{"story": story, "behavior": behavior, "notebook": notebook} {
		all.Go(func() { t.Run(name, func(t *testing.T) { soak(t, start) }) })
	}
	all.Wait()
}

func soak(t *testing.T, start func(*testing.T) *subject) {
	// Goroutines can be counted only by ending a server, so one that has done each thing once is the baseline.
	control := start(t)
	for n, step := range control.steps {
		step(n)
	}
	time.Sleep(quiet)
	baseline := control.goroutines(t)

	s := start(t)
	steps := s.work(t, *length/2, 0)
	halfway := testkit.UsageOf(t, s.cmd.Process.Pid)
	steps = s.work(t, *length/2, steps)
	end := testkit.UsageOf(t, s.cmd.Process.Pid)
	s.verify()
	time.Sleep(quiet)
	goroutines := s.goroutines(t)

	t.Logf("%d steps; halfway and at the end: %.0f and %.0f MiB private, %d and %d descriptors, %d and %d children; %d goroutines against %d",
		steps, halfway.PrivateMiB, end.PrivateMiB, halfway.Descriptors, end.Descriptors, halfway.Children, end.Children, goroutines, baseline)
	// The slack is for connection pools and the collector's timing; a leak of one per step would be thousands.
	if end.PrivateMiB > halfway.PrivateMiB*1.25+8 || end.Descriptors > halfway.Descriptors+8 || end.Children > 0 || goroutines > baseline+2 {
		t.Error("something grew")
	}
}

// work takes random steps for a while, numbering them from first, and returns the next number.
func (s *subject) work(t *testing.T, d time.Duration, first int) int {
	numbers := make(chan int)
	var clients sync.WaitGroup
	for c := range s.clients {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(uint64(c), uint64(first)))
			for n := range numbers {
				s.steps[random.IntN(len(s.steps))](n)
				time.Sleep(pause)
			}
		})
	}
	n := first
	for end := time.Now().Add(d); time.Now().Before(end) && !t.Failed(); n++ {
		numbers <- n
	}
	close(numbers)
	clients.Wait()
	time.Sleep(quiet)
	return n
}

// goroutines ends the server with SIGQUIT and counts the stacks it prints, less the runtime's own.
func (s *subject) goroutines(t *testing.T) int {
	if err := s.cmd.Process.Signal(syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the stack dump", func() bool { return regexp.MustCompile(`(?m)^(rflags|fault) `).MatchString(s.log()) })
	count := func(pattern string) int { return len(regexp.MustCompile(pattern).FindAllString(s.log(), -1)) }
	return count(`(?m)^created by `) - count(`(?m)^created by runtime\.`)
}

func newSubject(t *testing.T, dir string, clients int, args ...string) *subject {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	cmd := testkit.Command(t, dir, args...)
	cmd.Stderr = log
	return &subject{cmd: cmd, clients: clients, log: func() string { return testkit.Read(t, log.Name()) }}
}

type object = map[string]any

// expect calls a tool and checks the value at a path of its answer.
func expect(t *testing.T, c *testkit.Client, tool string, args any, path string, want any) testkit.Result {
	result, err := c.Try(tool, args)
	if err != nil {
		t.Errorf("%s: %v", tool, err)
		return testkit.Result{CallToolResult: &mcp.CallToolResult{}}
	}
	if result.Get(path) != want {
		t.Errorf("%s %v: %s is not %v in %.500s", tool, args, path, want, result.Text())
	}
	return result
}

// abandon makes a call and cancels it after a while.
func abandon(c *testkit.Client, after time.Duration, tool string, args any) {
	ctx, cancel := context.WithTimeout(context.Background(), after)
	defer cancel()
	_, _ = c.Session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
}
