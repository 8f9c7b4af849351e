package trials

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/junit"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/term"
)

// mostShown bounds the trials that are described one by one in a terminal.
const mostShown = 10

// Number writes a score with about four significant digits, and all of its whole part.
func Number(x float64) string {
	if math.Abs(x) >= 1000 && math.Abs(x) < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

// Span writes an interval, or "" if there is none.
func Span(interval *stats.Interval) string {
	if interval == nil {
		return ""
	}
	return Number(interval[0]) + " to " + Number(interval[1])
}

// Gap writes a variant's difference from the best.
func (v Variant) Gap() string {
	switch d := v.Behind; {
	case d == nil:
		return ""
	case d.Interval == nil:
		return Number(d.Mean)
	}
	return fmt.Sprintf("%s (%s)", Number(v.Behind.Mean), Span(v.Behind.Interval))
}

// Measure says what the score is.
func (r *Report) Measure() string {
	better := map[stats.Goal]string{stats.Max: "higher", stats.Min: "lower"}[r.Goal]
	return fmt.Sprintf("%s, %s is better", cmp.Or(r.Score, "1 unless the trial fails"), better)
}

// AllWarnings returns the warnings, plus one if the page used features that the stepped clock does not control.
func (r *Report) AllWarnings() []string {
	if len(r.OutsideClock) == 0 {
		return r.Warnings
	}
	return append(slices.Clip(r.Warnings), play.OutsideWarning(r.OutsideClock))
}

// Progress says in one line how far the trials have come.
func (r *Report) Progress() string {
	amiss := 0
	for _, v := range r.Variants {
		for _, t := range v.Trials {
			if t.Amiss() {
				amiss++
			}
		}
	}
	line := fmt.Sprintf("%d of %d trials", r.Finished, r.Planned)
	if amiss > 0 {
		line += fmt.Sprintf(", %d failed or with no score", amiss)
	}
	return line
}

func (v Variant) nameOf(t Trial) string {
	return strings.TrimSpace(fmt.Sprint("seed ", t.Seed, " ", v.Name()))
}

// Trouble says what was amiss with the trial.
func (t Trial) Trouble() string {
	trouble := fmt.Sprintf("%s at tick %d", t.Outcome, t.Ticks)
	if t.Reason != "" {
		trouble += ": " + t.Reason
	}
	if t.NoScore != "" && t.Outcome != Errored {
		trouble += "; no score: " + t.NoScore
	}
	return trouble
}

// Print writes what went wrong, and then the ranking.
func (r *Report) Print(screen *term.Screen) {
	played := r.printTrouble(screen)
	took := time.Duration(r.TookMs) * time.Millisecond
	fmt.Fprintf(screen, "%s  %s\n", screen.Bold(term.Line(r.BehaviorName)), screen.Dim(fmt.Sprintf(
		"%s · %v played in %v · score: %s", r.Progress(), played.Round(time.Second), took.Round(time.Second), term.Line(r.Measure()))))
	rows := [][]string{{"variant", "n", "mean", "95% interval", "against the best", "outcomes"}}
	for i := range rows[0] {
		rows[0][i] = screen.Dim(rows[0][i])
	}
	for _, v := range r.Variants {
		mean := "none"
		if v.Mean != nil {
			mean = Number(*v.Mean)
		}
		rows = append(rows, []string{term.Line(cmp.Or(v.Name(), "as given")), strconv.Itoa(v.N), mean, Span(v.Interval), v.Gap(), v.Tally()})
	}
	if len(r.Variants) == 1 {
		for i, row := range rows {
			rows[i] = []string{row[1], row[2], row[3], row[5]}
		}
	}
	screen.Table("  ", rows)
	for _, warning := range r.AllWarnings() {
		fmt.Fprintln(screen, screen.Yellow("warning: ")+term.Line(warning))
	}
	if r.Status != Complete {
		fmt.Fprintln(screen, screen.Yellow("incomplete: ")+term.Line(r.Reason))
	}
	if r.Verdict != "" {
		fmt.Fprintln(screen, term.Line(r.Verdict))
	}
}

// printTrouble describes the first trials that failed or have no score. It returns the total page time of all trials.
func (r *Report) printTrouble(screen *term.Screen) (played time.Duration) {
	amiss, noisy, example := 0, 0, ""
	for _, v := range r.Variants {
		for _, t := range v.Trials {
			played += time.Duration(t.DurationMs) * time.Millisecond
			if t.PageErrors > 0 {
				noisy, example = noisy+1, cmp.Or(example, v.nameOf(t)+": "+t.PageError)
			}
			if !t.Amiss() {
				continue
			}
			if amiss++; amiss > mostShown {
				continue
			}
			fmt.Fprintln(screen, screen.Red(term.Line(v.nameOf(t))), term.Line(t.Trouble()))
			if t.Screenshot != "" {
				fmt.Fprintln(screen, screen.Dim("  Screenshot: "+term.Line(t.Screenshot)))
			}
			if t.Repeat != "" {
				fmt.Fprintln(screen, "  Repeat it with: "+term.Clean(t.Repeat))
			}
		}
	}
	if amiss > mostShown {
		fmt.Fprintf(screen, "… and %d more; --json and `ethogram behavior view` have them all\n", amiss-mostShown)
	}
	if noisy > 0 {
		fmt.Fprintf(screen, "%s in %d of the trials, such as %s\n", screen.Yellow("The page had errors"), noisy, term.Line(example))
	}
	if amiss+noisy > 0 {
		fmt.Fprintln(screen)
	}
	return played
}

// JUnit returns a case for each trial, and one more if some were not played.
func (r *Report) JUnit() junit.Report {
	started, _ := time.Parse(time.RFC3339, r.StartedAt) // we wrote it
	out := junit.Report{Name: term.Line(r.BehaviorName), Started: started, Took: time.Duration(r.TookMs) * time.Millisecond}
	for _, v := range r.Variants {
		for _, t := range v.Trials {
			out.Cases = append(out.Cases, t.junit(term.Line(r.BehaviorName+" "+v.Name())))
		}
	}
	if r.Status != Complete {
		problem := &junit.Problem{Message: term.Line(r.Progress() + ": " + r.Reason), Type: r.Status}
		out.Cases = append(out.Cases, junit.Case{Name: "every trial is played", Class: out.Name, Error: problem})
	}
	return out
}

func (t Trial) junit(class string) junit.Case {
	c := junit.Case{Name: fmt.Sprint("seed ", t.Seed), Class: class, Took: time.Duration(t.DurationMs) * time.Millisecond}
	if t.Score != nil {
		c.Output = fmt.Sprintln("score", *t.Score)
	}
	if t.PageError != "" {
		c.Output += term.Line(t.PageError) + "\n"
	}
	if t.Screenshot != "" {
		c.Output += junit.Attachment(t.Screenshot)
	}
	switch problem := (&junit.Problem{Message: term.Line(t.Trouble()), Type: string(t.Outcome), Text: term.Clean(t.Repeat)}); {
	case t.Outcome == Failed:
		c.Failure = problem
	case t.Amiss():
		c.Error = problem
	}
	return c
}
