//go:build unix

package child

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// stubborn ignores SIGTERM, as does the grandchild that it leaves; both hold stdout.
const stubborn = `trap '' TERM; sleep 60 & echo ready; wait`

func TestMain(m *testing.M) {
	if os.Getenv("CHILD_TEST_PARENT") != "" {
		cmd := exec.Command("sh", "-c", `trap '' TERM; sleep 60 & wait`)
		cmd.Stdout = os.Stdout
		if p, err := Start(context.Background(), cmd); err == nil {
			_, _ = os.Stdout.WriteString("ready\n")
			_ = p.Wait()
		}
		return
	}
	os.Exit(m.Run())
}

// watchOutput returns a stdout for cmd, and a func that waits for its first line and then,
// after stop, for every holder of it to be gone.
func watchOutput(t *testing.T, cmd *exec.Cmd) func(stop func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = w
	return func(stop func()) {
		defer r.Close()
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now().Add(30 * time.Second))
		if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		stop()
		if _, err := io.ReadAll(r); err != nil {
			t.Errorf("a process is still alive: %v", err)
		}
	}
}

func TestCancellingEndsAStubbornGroup(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.Command("sh", "-c", stubborn)
	expectGone := watchOutput(t, cmd)
	p, err := Start(ctx, cmd)
	if err != nil {
		t.Fatal(err)
	}
	expectGone(cancel)
	if err := p.Wait(); err == nil {
		t.Error("a killed program reported success")
	}
}

func TestExitSweepsTheGroupAndKeepsTheOutput(t *testing.T) {
	var out bytes.Buffer
	tail := &Tail{Max: 6}
	cmd := exec.Command("sh", "-c", `sleep 600 & echo answer; echo last words >&2`)
	cmd.Stdout, cmd.Stderr = &out, tail
	p, err := Start(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Wait(); err != nil || out.String() != "answer\n" || tail.String() != "words" {
		t.Errorf("got %q, %q, %v", &out, tail, err)
	}
}

func TestTheGroupDiesWithAKilledParent(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), "CHILD_TEST_PARENT=1")
	expectGone := watchOutput(t, parent)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	expectGone(func() {
		_ = parent.Process.Kill()
		_ = parent.Wait()
	})
}
