package command

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/textfile"
)

// An agent is a command agent during one run. Its program starts once for each turn. All turns use the same tap.
type agent struct {
	*launch
	tap   *tap
	world *story.World
	told  *evidence.Recorder // the trace that the program prints, if it prints one

	reply        *string
	began, ended time.Time
	busy         time.Duration // time spent in the program; the simulated user's time is left out
}

// Take implements [dialogue.Agent].
func (a *agent) Take(ctx context.Context, turn dialogue.Turn) (end story.TurnEnd, err error) {
	a.tap.beginTurn(ctx, turn.Prompt)
	a.told.User(turn.Prompt) // most traces leave out the prompt
	began := time.Now()
	output, err := a.run(ctx, turn)
	if a.ended = time.Now(); turn.Number == 1 {
		a.began = began
	}
	a.busy += a.ended.Sub(began)
	a.tap.endTurn(drainLimit)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	// A trace is read even if the program failed, because it shows the calls made before the failure.
	if a.reply = nil; err == nil || output != nil && a.story.Command.TraceStdout {
		var unread error
		a.reply, unread = a.read(output)
		err = cmp.Or(err, unread)
	}
	if end.Reply = a.reply; a.tap.contacted.Load() {
		end.State = a.world.State()
	}
	return end, err
}

// read returns the reply in what the program printed.
func (a *agent) read(output io.Reader) (*string, error) {
	if a.story.Command.TraceStdout {
		part, err := trace.Read(output, "the agent's output", trace.Options{ErrorPattern: a.story.Command.ErrorPattern})
		if part == nil {
			return nil, err
		}
		return part.FinalResponse, cmp.Or(err, a.told.Append(part))
	}
	data, _ := io.ReadAll(output)       // reading from memory cannot fail
	text, _, _ := textfile.Decode(data) // the rest of the text is kept if a byte is invalid
	reply := strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\uFFFD")
	return &reply, a.tap.log.Say(a.tap.log.Answer(false), reply)
}

// Finish implements [dialogue.Agent].
func (a *agent) Finish() error {
	if a.story.Command.TraceStdout || a.model != nil || a.tap.contacted.Load() {
		return nil
	}
	return fault.New(story.CodeEvidenceIncomplete, "the agent never contacted the tap, so nothing is known about its calls").
		WithRemedy("Give the agent a `model` or `trace: stdout`, or connect it to the MCP server in ETHOGRAM_MCP_URL or ETHOGRAM_MCP_CONFIG.")
}

// Evidence implements [dialogue.Agent].
func (a *agent) Evidence() *story.Run {
	run := a.tap.log.snapshot()
	run.Gaps, run.Declared = append(run.Gaps, story.Unserved(a.tap.tools.names())), a.tap.tools.signatures()
	if a.story.Command.TraceStdout {
		run = evidence.Merge(a.told.Run(), run)
	} else if a.model != nil && !a.tap.contacted.Load() {
		run.Gaps = append(run.Gaps, story.Gap{Kind: story.GapUnwatched, Why: "the agent never contacted the MCP tap"})
	}
	run.FinalResponse = a.reply
	if !a.began.IsZero() {
		run.StartedAt, run.EndedAt, run.LatencyMs = story.Timestamp(a.began), story.Timestamp(a.ended), milliseconds(a.busy)
	}
	return run
}
