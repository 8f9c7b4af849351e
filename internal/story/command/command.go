// Package command runs command agents: programs in any language whose tool calls
// are recorded by the tap, an MCP server that is started for each run.
package command

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/program"
)

// Run runs a Story's command agent once and returns the evidence. model is nil if the Story has no model tap. If
// onCall is not nil, it is called as each tool call starts.
//
// If ctx ends, the error is ctx.Err(). A Run that is returned with an error holds the calls made before the error.
// Every process that the run started has ended when Run returns.
func Run(ctx context.Context, root string, s *story.Story, model *modeltap.Tap, onCall func(calls int, tool string)) (*story.Run, error) {
	run, err := execute(ctx, root, s, model, onCall)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return run, err
}

func execute(ctx context.Context, root string, s *story.Story, model *modeltap.Tap, onCall func(int, string)) (*story.Run, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	scratch, err := os.MkdirTemp("", "ethogram-run-")
	if err != nil {
		return nil, fault.New(story.CodeEthogramRuntimeError, "cannot make a folder for the run: %w", err)
	}
	defer removeAll(scratch)
	// The agent sees the path without links, and may send that form to its model.
	if resolved, err := filepath.EvalSymlinks(scratch); err == nil {
		scratch = resolved
	}

	l := &launch{story: s, root: root, dir: root, scratch: scratch, model: model, abort: abort}
	switch workspace := filepath.Join(scratch, "workspace"); {
	case s.Command.Workspace != "":
		l.dir, err = workspace, copyWorkspace(ctx, root, s.Command.Workspace, workspace)
	// A host tells its model about the files in its working folder. The project's files would reveal the Story.
	case s.Command.Preset != "":
		l.dir, err = workspace, os.Mkdir(workspace, 0o700)
	}
	if err != nil {
		return nil, err
	}
	world := story.NewWorld(s)
	tools, err := openToolbox(ctx, s.Command, standIns{world, abort}, root, l.dir)
	if err != nil {
		return nil, err
	}
	defer tools.close()
	log := newCallLog(onCall, abort)
	t, err := startTap(ctx, s, tools, log)
	if err != nil {
		return nil, fault.New(story.CodeEthogramRuntimeError, "cannot start the tap: %w", err)
	}
	defer t.stop()
	if l.url = t.url; model != nil {
		model.Locate(scratch, t.url)
	}

	user := dialogue.Dialogue{Story: s, World: world, User: program.Place{Root: root, Dir: root},
		Checks: program.Place{Root: root, Dir: l.dir}}
	return model.Lead(ctx, &user, &agent{launch: l, tap: t, world: world, told: evidence.New(evidence.Limits{})}, log.snapshot)
}

func milliseconds(d time.Duration) *float64 { return new(float64(d.Milliseconds())) }
