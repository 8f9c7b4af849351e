// Package child runs a program and all its descendants as one group. The group is stopped as a whole, and it ends
// when this process ends, even if this process is killed. On Unix, a descendant that moves to another process group
// (a daemon) escapes.
package child

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// killAfter is how long a group has between SIGTERM and SIGKILL.
	killAfter = 500 * time.Millisecond
	// drainLimit is how long output is still read once the group is gone.
	// Only an escaped descendant keeps a pipe open that long.
	drainLimit = time.Second
)

// A Process is a started program and its descendants.
type Process struct {
	cmd   *exec.Cmd
	group *group
	done  chan struct{}
	err   error // set before done is closed
}

// Command is [exec.Command] for a command line from a user's configuration. The name
// "ethogram" means this very binary, whether or not it is on PATH.
func Command(name string, args ...string) *exec.Cmd {
	if name == "ethogram" {
		if self, err := os.Executable(); err == nil {
			cmd := exec.Command(self, args...)
			// Under a name such as behavior-mcp, the binary would act as that tool.
			cmd.Args[0] = name
			return cmd
		}
	}
	return exec.Command(name, args...)
}

// Start starts cmd, which must come from [exec.Command]. Wait on the returned Process, not on cmd. When ctx ends, the
// process is stopped. When the process exits, the rest of its group is killed. On Windows, Start refuses to give a
// batch file an argument that cmd.exe would treat as syntax.
func Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cmd.WaitDelay = drainLimit
	var out outputs
	err := errors.Join(out.relay(&cmd.Stdout), out.relay(&cmd.Stderr))
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if err == nil {
		p.group, err = startGroup(cmd)
	}
	out.closeWriteEnds()
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(ctx, p.Stop)
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); errors.Is(p.err, exec.ErrWaitDelay) {
			p.err = nil // the program succeeded, but did not read all its input
		}
		release()
		p.group.sweep()
		out.drain()
	}()
	return p, nil
}

// Pid returns the id of the program itself.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the whole group is gone and its output has been copied.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for [Process.Done] and returns the program's error, as [exec.Cmd.Wait] does.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends the group SIGTERM, then SIGKILL after 500 ms, and returns when the group is gone. Windows has no
// SIGTERM, so there Stop kills the group at once.
func (p *Process) Stop() {
	p.group.terminate()
	select {
	case <-p.done:
	case <-time.After(killAfter):
		p.Kill()
	}
}

// Kill kills the group and returns when it is gone.
func (p *Process) Kill() {
	p.group.kill()
	_ = p.cmd.Process.Kill() // in case it left its own group
	<-p.done
}

// outputs copies a child's output through pipes that this package owns. With the pipes of os/exec, Wait would block
// while a grandchild held one open, and that grandchild is killed only after Wait returns.
type outputs struct {
	reads, writes []*os.File
	copying       sync.WaitGroup
	mu            sync.Mutex // stdout and stderr may be one writer
}

func (o *outputs) relay(stream *io.Writer) error {
	dest := *stream
	if _, isFile := dest.(*os.File); isFile || dest == nil {
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	*stream, o.reads, o.writes = w, append(o.reads, r), append(o.writes, w)
	o.copying.Go(func() {
		defer r.Close()
		_, _ = io.Copy(lockedWriter{&o.mu, dest}, r) // only dest can fail, and it can record its own error
	})
	return nil
}

func (o *outputs) closeWriteEnds() {
	for _, w := range o.writes {
		_ = w.Close()
	}
}

func (o *outputs) drain() {
	giveUp := time.AfterFunc(drainLimit, func() {
		for _, r := range o.reads {
			_ = r.Close()
		}
	})
	defer giveUp.Stop()
	o.copying.Wait()
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
