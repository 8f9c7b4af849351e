//go:build unix

package child

import (
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// sweepLimit bounds the wait for killed processes to vanish. In a container whose first
// process reaps nothing they stay in the group for ever, as zombies.
const sweepLimit = 200 * time.Millisecond

type group struct {
	id    int
	swept atomic.Bool // the id may now be someone else's
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	// A session of its own also keeps the child off our terminal, where a background
	// group would be stopped for reading.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	warden.watch(g.id)
	return g, nil
}

func (g *group) signal(sig syscall.Signal) (delivered bool) {
	return !g.swept.Load() && syscall.Kill(-g.id, sig) == nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }

// sweep kills what the leader left behind and waits for it to go.
func (g *group) sweep() {
	for deadline := time.Now().Add(sweepLimit); g.signal(syscall.SIGKILL) && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	g.swept.Store(true)
	warden.forget(g.id)
}
