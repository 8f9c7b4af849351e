// Package command runs command agents: programs in any language whose tool calls
// are recorded by the tap, an MCP server that is started for each run.
package command

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Run runs a Story's command agent once and returns the evidence. onCall, unless
// nil, is told as each call starts. If ctx ends, the error is ctx.Err(). With any
// error the Run, unless nil, holds the calls made until then.
//
// Everything that the run started is gone when it returns.
func Run(ctx context.Context, root string, s *story.Story, onCall func(calls int, tool string)) (*story.Run, error) {
	run, err := execute(ctx, root, s, onCall)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return run, err
}

func execute(ctx context.Context, root string, s *story.Story, onCall func(int, string)) (*story.Run, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	scratch, err := os.MkdirTemp("", "ethogram-run-")
	if err != nil {
		return nil, fault.New(story.CodeEthogramRuntimeError, "cannot make a folder for the run: %w", err)
	}
	defer removeAll(scratch)

	l := &launch{story: s, root: root, dir: root, config: filepath.Join(scratch, "mcp.json"), abort: abort}
	if s.Command.Workspace != "" {
		l.dir = filepath.Join(scratch, "workspace")
		if err := copyWorkspace(ctx, root, s.Command.Workspace, l.dir); err != nil {
			return nil, err
		}
	}
	tools, err := openToolbox(ctx, s.Command, root, l.dir)
	if err != nil {
		return nil, err
	}
	defer tools.close()
	log := newCallLog(onCall, abort)
	log.User(s.Prompt)
	t, err := startTap(ctx, s, tools, log)
	if err != nil {
		return nil, fault.New(story.CodeEthogramRuntimeError, "cannot start the tap: %w", err)
	}
	l.url = t.url

	began := time.Now()
	output, err := l.run(ctx)
	ended := time.Now()
	contacted := t.close(drainLimit)
	run := log.snapshot()
	run.Gaps, run.Declared = append(run.Gaps, story.Unserved(tools.names())), tools.signatures()
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	switch {
	case err != nil:
	case s.Command.TraceStdout:
		run, err = readTrace(output, s, run)
	case !contacted:
		err = fault.New(story.CodeEvidenceIncomplete, "the agent never contacted the tap, so nothing is known about its calls").
			WithRemedy("Connect it to the MCP server in ETHOGRAM_MCP_URL or ETHOGRAM_MCP_CONFIG, or set `trace: stdout` on the agent.")
	default:
		data, _ := io.ReadAll(output)       // it is in memory
		text, _, _ := textfile.Decode(data) // a damaged byte does not void the rest
		run.FinalResponse = new(strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\uFFFD"))
	}
	if run != nil {
		run.StartedAt, run.EndedAt, run.LatencyMs = story.Timestamp(began), story.Timestamp(ended), milliseconds(ended.Sub(began))
	}
	return run, err
}

// readTrace reads the agent's own account, and merges it with what the tap saw.
func readTrace(output io.Reader, s *story.Story, tapped *story.Run) (*story.Run, error) {
	run, err := trace.Read(output, "the agent's output", trace.Options{ErrorPattern: s.Command.ErrorPattern})
	if err != nil {
		return nil, err
	}
	// Most streams leave out the prompt that started them.
	told := evidence.New(evidence.Limits{})
	told.User(s.Prompt)
	if err := told.Append(run); err != nil {
		return nil, err
	}
	return evidence.Merge(told.Run(), tapped), nil
}

func milliseconds(d time.Duration) *float64 { return new(float64(d.Milliseconds())) }
