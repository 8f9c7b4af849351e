package doctor

import (
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/notebook"
)

// checkWork finds what would keep a proposal from ever being ready, or from taking its turn.
func (e *examination) checkWork() health.Check {
	found := finding{
		id: "work", severity: health.Warn, fine: "every dependency can be settled", bad: "some proposals will not come up as planned",
		cure: "In depends_on, name the ids of other proposals. As priority, give a number; lower comes first.",
	}
	const entered, left = 1, 2
	state := map[string]int{}
	var visit func(id string)
	visit = func(id string) {
		f := e.chosen(id)
		if f == nil || state[id] != 0 || f.Settled() {
			return
		}
		state[id] = entered
		if f.Work.Priority == nil && f.Text(notebook.KeyPriority) != "" {
			found.add(f.Path, "priority: %.40q is not understood, so it comes last", f.Text(notebook.KeyPriority))
		}
		for _, other := range f.Work.DependsOn {
			if len(e.ids[other]) == 0 {
				found.add(f.Path, "depends_on: no proposal has the id %.300q", other)
			} else if state[other] == entered {
				found.add(f.Path, "depends_on: %s in turn waits for this one", other)
			}
			visit(other)
		}
		state[id] = left
	}
	for _, id := range slices.Sorted(maps.Keys(e.ids)) {
		visit(id)
	}
	return found.check()
}
