package play

import (
	"context"
	"fmt"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/term"
)

// Replay runs a saved recording, or an execution's own, offline. If tree is not empty, that tree runs in place of a
// recorded one. swap chooses which; see [behavior.Recording.ReplayInstead].
func Replay(ctx context.Context, project *engine.Project, id, tree string, swap *int) (behavior.Verdict, error) {
	var other *behavior.Program
	if tree != "" {
		chosen, err := find(ctx, project, tree)
		if err != nil {
			return behavior.Verdict{}, err
		}
		other = chosen.program
	}
	recording, err := project.Recording(ctx, id)
	if err != nil {
		return behavior.Verdict{}, err
	}
	if swap != nil {
		return recording.ReplayInstead(ctx, other, *swap)
	}
	return recording.Replay(ctx, other)
}

// PrintVerdict writes the outcome of a replay.
func PrintVerdict(screen *term.Screen, verdict behavior.Verdict) {
	if verdict.Swap > 0 {
		fmt.Fprintln(screen, screen.Dim(fmt.Sprintf("It stood in for the tree of swap %d.", verdict.Swap)))
	}
	switch d := verdict.FirstDivergence; {
	case d != nil:
		fmt.Fprintf(screen, "%s at tick %d (%s)\n", screen.Red("diverges"), d.Tick, seconds(d.TimeMs))
		printDecision(screen, "recorded", d.Recorded)
		printDecision(screen, "replayed", d.Replayed)
	case verdict.Identical:
		fmt.Fprintf(screen, "%s over %s\n", screen.Green("identical"), ticks(verdict.Ticks))
	default:
		fmt.Fprintf(screen, "%s: no difference in %s, but the recording is not enough to tell\n",
			screen.Yellow("not identical"), ticks(verdict.Ticks))
	}
	switch {
	case verdict.Hole != "":
		fmt.Fprintln(screen, screen.Yellow("hole: ")+term.Line(verdict.Hole))
	case !verdict.Complete:
		fmt.Fprintln(screen, screen.Dim("The recording was made before the execution ended."))
	}
}

func printDecision(screen *term.Screen, label string, d behavior.Decision) {
	fmt.Fprintf(screen, "\n  %s  %s at %s\n", screen.Bold(label), d.Status, term.Line(d.ActivePath))
	lines := effects(d)
	if len(lines) == 0 {
		lines = []string{screen.Dim("did nothing")}
	}
	for _, line := range lines {
		fmt.Fprintln(screen, "    "+line)
	}
}
