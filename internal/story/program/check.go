package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// Check runs the Story's command matchers for one scripted turn. Turn 0 selects the matchers of the whole run. The
// matchers are given run as their evidence. Check returns an error only if ctx ends.
func (p Place) Check(ctx context.Context, s *story.Story, turn int, run *story.Run) (checks []story.Check, _ error) {
	for _, command := range s.Commands(turn) {
		stdout, stderr := &child.Tail{Max: kept}, &child.Tail{Max: kept}
		err := p.run(ctx, command, describe(s, run), stdout, stderr)
		if ctx.Err() != nil {
			return checks, ctx.Err()
		}
		said := strings.TrimSpace(stdout.String() + "\n" + stderr.String())
		check := story.Check{Command: command, Turn: turn, Verdict: story.Pass, Reason: cmp.Or(said, "it exited with status 0")}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			check.Verdict, check.Reason = story.Fail, cmp.Or(said, "it exited with status 1, and printed nothing")
		} else if err != nil {
			check.Verdict, check.Reason = story.NotEvaluated, strings.TrimSpace(fmt.Sprintf("%s gave no verdict: %v\n%s", command[0], err, said))
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// CheckRecorded runs all of the Story's command matchers on a finished run, and returns a copy of the run with
// their verdicts. If the Story has none, it returns run itself.
func (p Place) CheckRecorded(ctx context.Context, s *story.Story, run *story.Run) (*story.Run, error) {
	if !s.Uses("command") {
		return run, nil
	}
	checked := *run // copied, because other Stories may use the same run
	checked.Checks = nil
	for scripted := range len(s.Turns) + 1 {
		part := run
		if scripted > 0 {
			turn, _ := s.Reached(run, scripted)
			if turn == 0 {
				continue
			}
			part = run.OfTurn(turn)
		}
		checks, err := p.Check(ctx, s, scripted, part)
		if err != nil {
			return run, err
		}
		checked.Checks = append(checked.Checks, checks...)
	}
	return &checked, nil
}

// describe returns a run as a command matcher reads it. A fact that was not recorded is left out.
func describe(s *story.Story, run *story.Run) *jsjson.Object {
	calls, messages := []any{}, []any{}
	for _, c := range run.Calls {
		call := jsjson.NewObject("id", c.ID, "name", c.Name, "turn", c.Turn, "status", string(c.Status))
		if input, ok := c.Arguments(); ok {
			call.Set("input", input)
		}
		if output, ok := c.Output.JSON(); ok {
			call.Set("output", output)
		}
		if c.Error != nil {
			call.Set("error", c.Error.Message)
		}
		calls = append(calls, call)
	}
	for _, m := range run.Messages {
		if !m.Delegated && m.Text != "" {
			messages = append(messages, jsjson.NewObject("role", string(m.Role), "content", m.Text, "turn", m.Turn))
		}
	}
	whole := jsjson.NewObject("id", s.ID, "given", s.Given, "calls", calls, "messages", messages)
	if run.FinalResponse != nil {
		whole.Set("finalResponse", *run.FinalResponse)
	}
	if state, ok := run.FinalState().JSON(); ok {
		whole.Set("state", state)
	}
	return whole
}
