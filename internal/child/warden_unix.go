//go:build unix

package child

import (
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// wardenScript remembers the last line it was sent, a list of process groups, and kills
// them when its input ends. The kernel ends that input when we die, however we die.
const wardenScript = `while read -r line; do groups=$line; done; for g in $groups; do kill -s KILL -- "-$g"; done`

// The warden is one shell for all our children, alive only while there are any.
var warden groupWarden

type groupWarden struct {
	mu     sync.Mutex
	groups []int
	shell  *exec.Cmd
	input  io.WriteCloser
}

func (w *groupWarden) watch(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = append(w.groups, group)
	if w.shell == nil {
		if err := w.start(); err != nil {
			slog.Warn("child processes may outlive a killed server", "cause", err)
			return
		}
	}
	w.send()
}

func (w *groupWarden) forget(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = slices.DeleteFunc(w.groups, func(g int) bool { return g == group })
	if w.shell == nil {
		return
	}
	if len(w.groups) > 0 {
		w.send()
		return
	}
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait() // reports only that kill
	w.shell = nil
}

func (w *groupWarden) start() (err error) {
	shell := exec.Command("/bin/sh", "-c", wardenScript)
	shell.Dir, shell.Env = "/", []string{}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of a signal to our group
	if w.input, err = shell.StdinPipe(); err != nil {
		return err
	}
	if err = shell.Start(); err == nil {
		w.shell = shell
	}
	return err
}

func (w *groupWarden) send() {
	_, _ = fmt.Fprintln(w.input, strings.Trim(fmt.Sprint(w.groups), "[]")) // fails only if someone killed the shell
}
