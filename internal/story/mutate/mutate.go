// Package mutate shows whether Stories can fail. It takes runs that passed (seeds), adds one typical agent mistake
// to each copy (a mutant), and judges the mutants. It starts no agent, no model and no program.
//
// Mutants come from the evidence, the declared tools and the examples under catches. They never come from a
// matcher: a matcher with a misspelt argument would then get a mutant with the same misspelling, and would seem to
// work.
package mutate

import (
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

// maxSeeds is how many different passing runs of one Story are mutated. A further run is mutated only if it calls a
// tool that no earlier seed calls.
const maxSeeds = 20

// A Result is what the mutants showed. Its JSON form is described by schemas/story/mutation.schema.json.
type Result struct {
	SchemaVersion int    `json:"schemaVersion"`
	Project       string `json:"project"`
	Revision      string `json:"revision"`
	DurationMs    int64  `json:"durationMs"` // of making and judging the mutants
	Score
	Stories       []Story  `json:"stories"`
	Uncaught      []Missed `json:"uncaught"`
	Unconstrained []Tool   `json:"unconstrained"`
}

// A Score counts mutants. One is caught if it does not pass.
type Score struct {
	Mutants int `json:"mutants"`
	Caught  int `json:"caught"`
}

// A Story is what the mutants of one Story's runs showed.
type Story struct {
	ID       string `json:"id"`
	Source   string `json:"source"`
	Line     int    `json:"line,omitempty"`
	Runs     int    `json:"runs"` // the number of runs that were mutated
	Replayed bool   `json:"replayed,omitempty"`
	Skipped  string `json:"skipped,omitempty"` // why no run was mutated
	Score
	Survived   []Mistake `json:"survived"` // the mistakes that the Story never caught
	NeverFails []Finding `json:"neverFails"`
	Untested   []Finding `json:"untested"`

	agent  string
	caught map[Mistake]bool // for each mistake that was made, whether it was caught
	named  []string         // the tools named by expectations that are not in NeverFails
}

// A Finding is an expectation that nothing made fail.
type Finding struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Path        string `json:"path,omitempty"` // a path in the matcher that no schema or call has
	Hint        string `json:"hint"`
}

// A Missed is a mistake that none of an agent's Stories caught.
type Missed struct {
	Agent string `json:"agent,omitempty"`
	Mistake
	Description string   `json:"description"`
	Stories     []string `json:"stories"` // the Stories in whose runs the mistake was made
}

// A Tool is one of an agent's tools.
type Tool struct {
	Agent string `json:"agent,omitempty"`
	Name  string `json:"tool"`
}

// Run mutates the runs that a report holds of some Stories. The Stories may have been edited since:
// each run is judged again. The report's other runs still show which tools and arguments exist.
func Run(ctx context.Context, stories []*story.Story, from *report.Report) (*Result, error) {
	began := time.Now()
	result := &Result{SchemaVersion: report.SchemaVersion, Project: from.Project, Revision: from.Revision}
	result.Stories = make([]Story, len(stories))
	toolboxes, ran := learn(stories, from), map[string]*report.Story{}
	for i, s := range from.Stories {
		ran[s.ID] = &from.Stories[i]
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range stories {
		group.Go(func() error {
			result.Stories[i] = examine(ctx, s, ran[s.ID], toolboxes[s.Agent.ID])
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	result.gather(toolboxes)
	result.DurationMs = time.Since(began).Milliseconds()
	return result, nil
}

// WithoutCommands returns a copy of a Story that lacks the expectations that need a program.
func WithoutCommands(s *story.Story) *story.Story {
	pure := *s
	pure.Expectations = slices.DeleteFunc(slices.Clone(s.Expectations), func(e story.Expectation) bool { return e.Matcher.Uses("command") })
	return &pure
}

// A trial is one Story under examination.
type trial struct {
	*Story
	story  *story.Story    // without the expectations that need a program
	failed map[string]bool // the ids of the expectations that some run or mutant failed
}

func examine(ctx context.Context, s *story.Story, ran *report.Story, tools *toolbox) Story {
	result := Story{
		ID: s.ID, Source: s.Source, Line: s.Line, agent: s.Agent.ID, caught: map[Mistake]bool{},
		Survived: []Mistake{}, NeverFails: []Finding{}, Untested: []Finding{},
	}
	t := trial{&result, WithoutCommands(s), map[string]bool{}}
	seeds := t.seeds(ctx, ran)
	for _, seed := range seeds {
		for mistake, mutant := range seed.mutants(tools) {
			if ctx.Err() != nil {
				return result
			}
			caught := t.judge(mutant) != ""
			if result.Mutants++; caught {
				result.Caught++
			}
			mistake.Path = s.Secrets.Text(mistake.Path) // an argument's key may be data
			result.caught[mistake] = result.caught[mistake] || caught
		}
	}
	if result.Runs = len(seeds); result.Runs == 0 {
		return result
	}
	result.Skipped = ""
	for mistake, caught := range result.caught {
		if !caught {
			result.Survived = append(result.Survived, mistake)
		}
	}
	slices.SortFunc(result.Survived, Mistake.compare)
	for _, e := range s.Expectations {
		t.classify(e, tools)
	}
	result.NeverFails, result.Untested = redact.In(s.Secrets, result.NeverFails), redact.In(s.Secrets, result.Untested)
	return result
}

// judge notes the expectations that a run fails. It returns why the run does not pass, or "".
func (t *trial) judge(run *story.Run) (why string) {
	for _, result := range t.story.Results(run) {
		if result.Verdict == story.Fail {
			t.failed[result.ID] = true
		}
		if result.Verdict != story.Pass && why == "" {
			why = result.ID + ": " + result.Reason
		}
	}
	return why
}

// seeds returns the distinct runs that pass. If a run does not pass, it sets Skipped to the reason.
func (t *trial) seeds(ctx context.Context, ran *report.Story) (seeds []*seed) {
	if ran == nil {
		t.Skipped = "the report holds no run of it"
		return nil
	}
	if ran.Brief {
		t.Skipped = "the report was made with --brief, so it holds no passing run"
		return nil
	}
	t.Replayed = ran.Model == report.Replayed
	seen, called := map[string]bool{}, map[string]bool{}
	isNew := func(c story.Call) bool { return !called[c.Name] }
	for _, run := range ran.Runs {
		if ctx.Err() != nil {
			break
		}
		if !whole(run) {
			t.Skipped = "it has no passing run: " + run.Brief()
			continue
		}
		next := newSeed(t.story, run.Evidence.Original())
		if why := t.judge(next.Run); why != "" {
			t.Skipped = "it has no passing run: " + why
		} else if key := next.key(); !seen[key] && (len(seeds) < maxSeeds || slices.ContainsFunc(next.Calls, isNew)) {
			seen[key], seeds = true, append(seeds, next)
			for _, c := range next.Calls {
				called[c.Name] = true
			}
		}
	}
	return seeds
}

// whole reports whether a run reached its end. A run whose only problem is an undecided expectation did.
func whole(run report.Run) bool {
	undecided := func(e story.ExpectationResult) bool { return e.Verdict == story.NotEvaluated }
	return run.Evidence != nil && (run.Error == nil || slices.ContainsFunc(run.Results, undecided))
}

// gather finds what none of an agent's Stories caught or constrains.
func (r *Result) gather(toolboxes map[string]*toolbox) {
	r.Uncaught, r.Unconstrained = []Missed{}, []Tool{}
	var agents []string
	for _, s := range r.Stories {
		r.Mutants, r.Caught = r.Mutants+s.Mutants, r.Caught+s.Caught
		if s.Runs > 0 && !slices.Contains(agents, s.agent) {
			agents = append(agents, s.agent)
		}
	}
	for _, agent := range agents {
		missed, constrained := r.missedBy(agent)
		r.Uncaught = append(r.Uncaught, missed...)
		for _, tool := range toolboxes[agent].names() {
			if !constrained[tool] {
				r.Unconstrained = append(r.Unconstrained, Tool{agent, tool})
			}
		}
	}
}

func (r *Result) missedBy(agent string) (missed []Missed, constrained map[string]bool) {
	caught, madeIn, constrained := map[Mistake]bool{}, map[Mistake][]string{}, map[string]bool{}
	for _, s := range r.Stories {
		if s.agent != agent {
			continue
		}
		for mistake, wasCaught := range s.caught {
			if madeIn[mistake] = append(madeIn[mistake], s.ID); wasCaught {
				caught[mistake], constrained[mistake.Tool], constrained[mistake.Other] = true, true, true
			}
		}
		for _, tool := range s.named {
			constrained[bare(tool)] = true
		}
	}
	for mistake, stories := range madeIn {
		if !caught[mistake] {
			missed = append(missed, Missed{agent, mistake, mistake.String(), stories})
		}
	}
	slices.SortFunc(missed, func(a, b Missed) int { return a.compare(b.Mistake) })
	return missed, constrained
}

// Verdict decides the exit code. It is Fail if an expectation can never fail. Otherwise it is NotEvaluated if a
// Story had no run to mutate.
func (r *Result) Verdict() story.Verdict {
	switch {
	case slices.ContainsFunc(r.Stories, func(s Story) bool { return len(s.NeverFails) > 0 }):
		return story.Fail
	case slices.ContainsFunc(r.Stories, func(s Story) bool { return s.Runs == 0 }):
		return report.NotEvaluated
	}
	return story.Pass
}
