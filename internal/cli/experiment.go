package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/notebook/store"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/term"
)

// experimentFlags are the flags that record a command's run in the notebook, as an experiment of a proposal.
//
// The record holds only names, numbers and hashes. Reasons and error messages are left out, because they quote tool
// inputs and outputs, which may be secret.
type experimentFlags struct {
	proposal, dir string
	filing        *store.Filing // nil without --notebook
}

func (f *experimentFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.proposal, "notebook", "", "file the result as an experiment of the proposal with this `id`")
	addNotebookDirFlag(cmd, "notebook-dir", &f.dir)
}

// begin opens the notebook, so that an unknown proposal is refused before anything runs. The caller must defer end.
func (f *experimentFlags) begin(cmd *cobra.Command) (err error) {
	switch {
	case f.proposal != "":
		if f.filing, err = store.BeginFiling(cmd.Context(), f.dir, f.proposal); err == nil {
			f.filing.NoteCheckout(cmd.Context(), projectDir(cmd), reportPaths(cmd))
		}
	case cmd.Flags().Changed("notebook") || f.dir != "":
		err = usage(errors.New("give --notebook the id of the proposal that this run tests"))
	}
	return err
}

func (f *experimentFlags) end() {
	if f.filing != nil {
		f.filing.Close()
	}
}

// folders returns the notebook folders that file writes to. Writing there must not count as a change to the
// project.
func (f *experimentFlags) folders() []string {
	if f.filing == nil {
		return nil
	}
	return f.filing.Folders()
}

// file records runs in the notebook. It adds the command's flags to each run as parameters, and the report files as
// artifacts. A run's own parameters take precedence. The reports must already be written.
func (f *experimentFlags) file(cmd *cobra.Command, runs ...store.Run) error {
	if f.filing == nil || len(runs) == 0 {
		return nil
	}
	var path string
	for i, run := range runs {
		run.By = strings.TrimPrefix(cmd.CommandPath(), "ethogram ")
		run.Input = run.By + ": " + run.Input
		params := flagParams(cmd)
		maps.Copy(params, run.Params)
		run.Params, run.Artifacts = params, slices.Concat(reportPaths(cmd), run.Artifacts)
		var err error
		if path, err = f.filing.File(cmd.Context(), run); err != nil && len(runs) > 1 {
			return fmt.Errorf("only %d of %d runs were filed in the notebook: %w", i, len(runs), err)
		} else if err != nil {
			return fmt.Errorf("the run was not filed in the notebook: %w", err)
		}
	}
	message := "Filed as " + path
	if len(runs) > 1 {
		message = fmt.Sprintf("Filed %d runs in %s", len(runs), filepath.Dir(path))
	}
	screen := term.New(cmd.ErrOrStderr())
	fmt.Fprintln(screen, screen.Dim(term.Line(message)))
	return nil
}

// mostStoriesNamed keeps an experiment well under the notebook's limit on a write.
const mostStoriesNamed = 100

func storyExperiment(r *storyreport.Report) store.Run {
	run := store.Run{
		Input:   fmt.Sprintf("%d Stories of %s at revision %s", len(r.Stories), r.Project, r.Revision),
		Result:  fmt.Sprintf("%d passed, %d failed, %d not evaluated", r.Summary.Passed, r.Summary.Failed, r.Summary.Errors),
		Outcome: "passed",
	}
	switch {
	case r.Summary.Errors > 0 || len(r.Stories) == 0 || r.FailsOnWarnings():
		run.Outcome = "inconclusive"
	case r.Summary.Failed > 0:
		run.Outcome = "failed"
	}
	var passedRuns, runs float64
	var unpassed, passed []string
	for _, s := range r.Stories {
		if s.Model != storyreport.Replayed { // replayed runs are not new samples
			passedRuns, runs = passedRuns+float64(s.PassedRuns), runs+float64(s.TotalRuns)
		}
		facts := append([]string{fmt.Sprintf("%d of %d runs passed", s.PassedRuns, s.TotalRuns)}, s.Marks()...)
		line := fmt.Sprintf("%s %s (%s)", s.Verdict, s.ID, strings.Join(facts, "; "))
		if s.Verdict == "PASS" {
			passed = append(passed, line)
		} else {
			unpassed = append(unpassed, line)
		}
	}
	lines := slices.Concat(unpassed, passed)
	if more := len(lines) - mostStoriesNamed; more > 0 {
		lines = append(lines[:mostStoriesNamed], fmt.Sprintf("and %d more", more))
	}
	run.Result = strings.Join(append([]string{run.Result}, lines...), "\n")
	run.Metrics = map[string]float64{
		"stories_passed": float64(r.Summary.Passed), "stories_failed": float64(r.Summary.Failed), "duration_ms": float64(r.DurationMs),
	}
	if runs > 0 {
		run.Metrics["pass_rate"] = math.Round(passedRuns/runs*1e4) / 1e4
	}
	return run
}

func treeExperiment(outcome *play.Outcome) store.Run {
	x, tree := outcome.Execution, outcome.Played.Definition
	verdict, _ := outcome.Judge()
	metrics := x.Metrics()
	return store.Run{
		Input:   fmt.Sprintf("tree %s with hash %s", tree.Name, behavior.Hash(tree.JSON)),
		Result:  strings.TrimSuffix(fmt.Sprintf("%s after %d ticks\nexecution %s", x.Status, x.CurrentTick, x.ID), "\nexecution "),
		Outcome: string(verdict),
		Metrics: map[string]float64{
			"ticks": float64(x.CurrentTick), "played_ms": float64(x.DurationMs),
			"actions_dispatched": float64(metrics.ActionsDispatched), "interrupts": float64(metrics.InterruptCount),
		},
	}
}
