package child

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

const roleVariable = "CHILD_TEST_ROLE"

// as returns this test binary in one of TestMain's roles.
func as(role string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self)
	cmd.Env, cmd.Stdout = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0"), os.Stdout
	return cmd
}

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	signal.Ignore(syscall.SIGTERM)
	switch role {
	case "sleeper":
		time.Sleep(time.Minute)
	case "stubborn": // it and its child both hold stdout
		_ = as("sleeper").Start()
		fmt.Println("ready")
		time.Sleep(time.Minute)
	case "leaver":
		_ = as("sleeper").Start()
		fmt.Println("answer")
		fmt.Fprintln(os.Stderr, "last words")
	case "parent":
		if p, err := Start(context.Background(), as("stubborn")); err == nil {
			_, _ = io.Copy(os.Stdout, os.Stdin)
			_ = p.Wait()
		}
	case "echo":
		fmt.Printf("%q", os.Args[1:])
	}
}

// watchOutput gives cmd a stdout. The func that it returns waits for some lines and then,
// after stop, for every holder of that stdout to be gone.
func watchOutput(t *testing.T, cmd *exec.Cmd) func(lines int, stop func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = w
	return func(lines int, stop func()) {
		_ = w.Close()
		output := bufio.NewReader(r)
		for range lines {
			if _, err := output.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
		}
		stop()
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			defer r.Close()
			_, _ = io.Copy(io.Discard, output)
		}()
		select {
		case <-gone:
		case <-time.After(30 * time.Second):
			t.Error("a process is still alive")
		}
	}
}

func start(ctx context.Context, t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := Start(ctx, cmd)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCancellingEndsAStubbornGroup(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := as("stubborn")
	expectGone := watchOutput(t, cmd)
	p := start(ctx, t, cmd)
	expectGone(1, cancel)
	if err := p.Wait(); err == nil {
		t.Error("a killed program reported success")
	}
}

func TestExitSweepsTheGroup(t *testing.T) {
	cmd := as("leaver")
	expectGone := watchOutput(t, cmd)
	p := start(t.Context(), t, cmd)
	expectGone(1, func() { _ = p.Wait() })
}

func TestOutputIsKeptThoughAGrandchildHoldsIt(t *testing.T) {
	var out bytes.Buffer
	tail := &Tail{Max: 6}
	cmd := as("leaver")
	cmd.Stdout, cmd.Stderr = &out, tail
	if err := start(t.Context(), t, cmd).Wait(); err != nil || out.String() != "answer\n" || tail.String() != "…words" {
		t.Errorf("got %q, %q, %v", &out, tail, err)
	}
}

func TestTheGroupDiesWithAKilledParent(t *testing.T) {
	parent := as("parent")
	parent.Stdin = bytes.NewReader([]byte("started\n"))
	expectGone := watchOutput(t, parent)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	expectGone(2, func() {
		_ = parent.Process.Kill()
		_ = parent.Wait()
	})
}
