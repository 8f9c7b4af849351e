package report

import (
	"fmt"
	"slices"

	"github.com/ethogram/ethogram/internal/story"
)

// A Gate is the verdict of --fail-on regression. It decides the exit code in place of the Stories' own verdicts.
type Gate struct {
	Verdict story.Verdict `json:"verdict"`
	Alpha   float64       `json:"alpha"`
	Reasons []Reason      `json:"reasons"` // why it did not pass; at most one for a Story
}

// A Reason is one reason why a Gate did not pass.
type Reason struct {
	Story   string        `json:"story,omitempty"` // "" for the suite as a whole
	Verdict story.Verdict `json:"verdict"`
	Message string        `json:"message"`
}

// FailOnRegression compares the report with a baseline and sets its Gate.
func (r *Report) FailOnRegression(baseline *Baseline, alpha float64) {
	r.Compare(baseline, alpha)
	r.Gate = &Gate{Verdict: story.Pass, Alpha: alpha, Reasons: []Reason{}}
	past, tested := baseline.byID(), 0
	for i := range r.Stories {
		s := &r.Stories[i]
		r.Gate.object(r.objection(past[s.ID], s))
		if s.Comparison != nil && s.Comparison.Test != nil {
			tested++
		}
	}
	if r.Comparison.is(Worse) && tested > 1 {
		r.Gate.object(Reason{"", story.Fail, "the suite is " + r.Comparison.String()})
	}
	for _, s := range baseline.absentFrom(r) {
		if r.Selection.holds(s) {
			r.Gate.object(Reason{s.ID, NotEvaluated, "it is in the baseline and did not run; if it was removed on purpose, make a new baseline"})
		}
	}
	// Failures come first, since long lists are cut short.
	order := []story.Verdict{story.Fail, NotEvaluated}
	slices.SortStableFunc(r.Gate.Reasons, func(a, b Reason) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
}

// objection returns the reason why a Story blocks the gate. If it does not block it, the Reason's verdict is Pass.
func (r *Report) objection(before *pastStory, s *Story) Reason {
	reason := func(verdict story.Verdict, format string, args ...any) Reason {
		return Reason{s.ID, verdict, fmt.Sprintf(format, args...)}
	}
	c, obstacle := s.Comparison, obstacleTo(before, s)
	switch {
	case obstacle != nil && !obstacle.onItsOwn:
		return reason(NotEvaluated, "%s", obstacle.why)
	case s.Verdict == story.Fail && s.MinPassRate != nil:
		return reason(story.Fail, "it passed %d of %d runs, below its own minPassRate of %v", s.PassedRuns, s.TotalRuns, *s.MinPassRate)
	case obstacle != nil:
		return reason(s.Verdict, "%s, and passed %d of %d runs, below the --min-pass-rate of %v",
			obstacle.why, s.PassedRuns, s.TotalRuns, r.MinPassRate)
	case c.Outcome == Worse:
		return reason(story.Fail, "it is %s", c)
	case c.fell() && c.RepeatsNeeded > 0 && !r.Comparison.is(Worse): // if the suite is worse, the drop is known not to be noise
		return reason(NotEvaluated, "it fell from %s to %s, and with so few runs no fall can be told from noise; "+
			"it needs at least %d repeats, here and in the baseline", c.Before, c.After, c.RepeatsNeeded)
	}
	return Reason{Verdict: story.Pass}
}

func (g *Gate) object(reason Reason) {
	if reason.Verdict == story.Pass {
		return
	}
	g.Reasons = append(g.Reasons, reason)
	if g.Verdict != NotEvaluated { // NotEvaluated takes priority over Fail, as in Report.Verdict
		g.Verdict = reason.Verdict
	}
}

func (g *Gate) reason(id string) *Reason {
	if g == nil {
		return nil
	}
	if i := slices.IndexFunc(g.Reasons, func(r Reason) bool { return r.Story == id }); i >= 0 {
		return &g.Reasons[i]
	}
	return nil
}

// Of returns the gate's verdict on one Story. A nil Gate passes every Story.
func (g *Gate) Of(id string) story.Verdict {
	if reason := g.reason(id); reason != nil {
		return reason.Verdict
	}
	return story.Pass
}

// Against returns the reason why a Story blocks the gate, or "" if it does not.
func (g *Gate) Against(id string) string {
	if reason := g.reason(id); reason != nil {
		return reason.Message
	}
	return ""
}

// Words returns the verdict as people read it.
func (g *Gate) Words() string {
	switch g.Verdict {
	case story.Pass:
		return "passed: no regression is shown"
	case story.Fail:
		return "failed"
	}
	return "cannot decide"
}

// NoWorse is the [Report.Standing] of a Story that failed but does not block the gate. It is never shown as a pass.
const NoWorse story.Verdict = "NO_WORSE"

// Standing returns the verdict on a Story that counts for the exit code: the gate's, if there is one.
func (r *Report) Standing(s *Story) story.Verdict {
	switch verdict := r.Gate.Of(s.ID); {
	case verdict != story.Pass:
		return verdict
	case r.Gate != nil && s.Verdict == story.Fail:
		return NoWorse
	}
	return s.Verdict
}

// Stops reports whether a result of [Report.Standing] fails the build.
func Stops(standing story.Verdict) bool { return standing == story.Fail || standing == NotEvaluated }

// WorstFirst returns the Stories that failed, then those that were not evaluated, then the rest.
func (r *Report) WorstFirst() (stories []*Story) {
	for _, verdict := range []story.Verdict{story.Fail, NotEvaluated, NoWorse, story.Pass} {
		for i := range r.Stories {
			if s := &r.Stories[i]; r.Standing(s) == verdict {
				stories = append(stories, s)
			}
		}
	}
	return stories
}
