package suite

import (
	"iter"
	"slices"
	"sync"

	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
)

// repeats are the runs of one Story in a batch. They may be attempted in parallel.
type repeats struct {
	story     *project.Story
	planned   int
	stopEarly bool

	mu        sync.Mutex
	result    *report.Story
	runs      []*report.Run // by run number; nil until the run is made, or if it was skipped
	attempted int
}

func newRepeats(policy report.Policy, s *project.Story, planned int) *repeats {
	r := &repeats{story: s, planned: planned}
	r.result, r.runs = startStory(policy, s), make([]*report.Run, r.planned)
	if policy.StopEarly {
		r.result.PlannedRuns = r.planned
	}
	return r
}

// attempt makes run n, unless the verdict no longer needs it. It reports whether the result is now final.
func (r *repeats) attempt(n int, run func() report.Run) (final bool) {
	r.mu.Lock()
	spared := r.stopEarly && r.result.Settled()
	r.mu.Unlock()
	var made *report.Run
	if !spared {
		made = new(run())
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs[n] = made; made != nil {
		*made = r.result.Count(*made)
	}
	if r.attempted++; r.attempted < r.planned {
		return false
	}
	for _, run := range r.runs {
		if run != nil {
			r.result.Runs = append(r.result.Runs, *run)
		}
	}
	r.result.Judge()
	return true
}

// schedule yields the Story and the number of each run. By default it finishes one Story before the next, so that
// verdicts come early. With inTurns it yields one run of each Story in turn, so that few of a Story's runs are
// under way when its verdict is settled.
func schedule(all []*repeats, inTurns bool) iter.Seq2[*repeats, int] {
	type slot struct {
		of *repeats
		n  int
	}
	var slots []slot
	for _, r := range all {
		for n := range r.planned {
			slots = append(slots, slot{r, n})
		}
	}
	if inTurns {
		slices.SortStableFunc(slots, func(a, b slot) int { return a.n - b.n })
	}
	return func(yield func(*repeats, int) bool) {
		for _, s := range slots {
			if !yield(s.of, s.n) {
				return
			}
		}
	}
}
