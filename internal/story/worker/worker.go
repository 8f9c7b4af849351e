// Package worker runs a project's code in a Node process of its own. The process only
// loads modules and calls profiles; what it reports is checked and judged in Go.
package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

const (
	heapLimitMiB = 512
	// exitGrace is how long a worker that has answered gets to exit by itself.
	exitGrace = 500 * time.Millisecond
)

// A Worker is one Node process. It takes one request at a time, and serves one [compile.Program].
// A request that fails, or whose context ends, returns only once the process group is gone.
type Worker struct {
	process *child.Process
	channel *channel
	lines   *bufio.Scanner
	stop    func()

	have     map[*compile.Module]bool
	asked    bool
	reusable bool
}

// Start starts a worker in the project's root. What the project prints goes to output,
// or nowhere if that is nil. env is added to its environment. No code of the project's runs before the first request.
func Start(root string, output *os.File, env ...string) (*Worker, error) {
	node, onPath, err := findNode()
	if err != nil {
		return nil, err
	}
	// The last argument becomes process.argv[1], which many packages assume is set.
	cmd := exec.Command(node, "--max-old-space-size="+strconv.Itoa(heapLimitMiB), "-e", boot, "ethogram-worker")
	cmd.Dir = root
	cmd.Env = append(cmd.Environ(), env...)
	if output != nil {
		cmd.Stdout, cmd.Stderr = output, output
	}
	if !onPath { // so that the project's own calls of node and npx find the same one
		cmd.Env = append(cmd.Environ(), "PATH="+filepath.Dir(node)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	}
	pipes, err := openChannel(cmd)
	if err != nil {
		return nil, cannotStart(err)
	}
	process, err := child.Start(context.Background(), cmd) // the worker may outlive the request that started it
	if err != nil {
		pipes.started(nil)
		closeAll(pipes.requests, pipes.replies)
		return nil, cannotStart(err)
	}
	pipes.started(process.Done())
	go script() //nolint:errcheck // only to have it ready; the first request reports an error

	w := &Worker{process: process, channel: pipes, lines: newScanner(pipes.replies), have: map[*compile.Module]bool{}, reusable: true}
	w.stop = sync.OnceFunc(func() {
		go closeAll(pipes.requests) // on Windows, closing waits for a write in progress
		process.Stop()
		closeAll(pipes.replies)
	})
	return w, nil
}

func cannotStart(err error) error {
	return fault.New(story.CodeProjectWorkerExited, "Node.js could not be started: %w", fault.WithoutPath(err)).WithRemedy(nodeRemedy)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // closing a pipe loses no data
	}
}

// Reusable reports whether the worker is alive and its last run left no call, timer or other work pending.
func (w *Worker) Reusable() bool {
	select {
	case <-w.process.Done():
		return false
	default:
		return w.reusable
	}
}

// Close ends the worker and all that it started, and returns when they are gone.
func (w *Worker) Close() {
	if w.asked { // let it exit by itself, so that the project's exit handlers run
		closeAll(w.channel.requests)
		w.awaitExit()
	}
	w.stop()
}

func (w *Worker) awaitExit() {
	select {
	case <-w.process.Done():
	case <-time.After(exitGrace):
	}
}

// exchange sends a request with the modules that it needs, and hands over each message of the answer.
func (w *Worker) exchange(ctx context.Context, req request, needs []*compile.Module, handle func(*message) error) error {
	defer context.AfterFunc(ctx, w.stop)()
	req.Modules = append([]*compile.Module{}, compile.Reach(w.have, needs...)...)
	w.reusable = false
	err := w.send(req)
	if err == nil {
		w.reusable, err = readMessages(w.lines, handle)
	}
	if err == nil && ctx.Err() == nil {
		return nil
	}
	w.reusable = false
	died := errors.Is(err, io.ErrUnexpectedEOF)
	if died {
		w.awaitExit()
	}
	w.stop()
	switch {
	case ctx.Err() != nil: // even if an answer came: a profile that was told to abort may have stopped early
		return ctx.Err()
	case died:
		return w.exited()
	}
	return err
}

func (w *Worker) send(req any) error {
	data, err := json.Marshal(req)
	if err != nil {
		return err
	}
	if !w.asked {
		w.asked = true
		program, err := script()
		if err != nil {
			return err
		}
		if w.channel.connect() != nil || writeFrame(w.channel.requests, program) != nil {
			return io.ErrUnexpectedEOF
		}
	}
	// If the write fails, the worker has died. The read that follows finds its last messages.
	_ = writeFrame(w.channel.requests, data)
	return nil
}

// exited returns the error for a worker that ended without answering.
func (w *Worker) exited() error {
	const abortStatus = 134 // what abort() gives on Windows, and through a shell
	cause := "it exited with status 0; look for process.exit in the project's code"
	if status, ok := errors.AsType[*exec.ExitError](w.process.Wait()); ok {
		cause = "it ended with " + status.String()
		if status.ExitCode() == abortStatus || status.String() == "signal: aborted" || status.String() == "signal: aborted (core dumped)" {
			cause += ", as Node does when it runs out of memory; the heap is limited to " + strconv.Itoa(heapLimitMiB) + " MiB"
		}
	}
	return fault.New(story.CodeProjectWorkerExited, "the worker ended before it answered").WithProblems(fault.Problem{Cause: cause})
}
