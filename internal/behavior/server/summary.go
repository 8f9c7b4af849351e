package server

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

// A group is what the executions in a summary have in common.
type group struct {
	BehaviorName    string `json:"behavior_name"`
	BehaviorVersion int    `json:"behavior_version,omitempty"`
	ExecutionID     string `json:"execution_id,omitempty"`
}

// A summary adds up a group's metrics.
type summary struct {
	group
	Executions        int            `json:"executions"`
	Statuses          map[string]int `json:"statuses"`
	TickCount         int64          `json:"tick_count"`
	DurationMs        int64          `json:"duration_ms"`
	LateTicks         int64          `json:"late_ticks"`
	StuckCount        int64          `json:"stuck_count"`
	InterruptCount    int64          `json:"interrupt_count"`
	ActionsDispatched int64          `json:"actions_dispatched"`
	rates
	// Delta is this summary's rates less those of the first one compared.
	Delta *rates `json:"delta,omitempty"`
}

// rates do not grow with the number of executions, so groups can be compared by them.
type rates struct {
	SuccessRate   float64 `json:"success_rate"`
	AvgDurationMs float64 `json:"avg_duration_ms"`
	AvgTickMs     float64 `json:"avg_tick_ms"`
	MaxTickMs     float64 `json:"max_tick_ms"`
	AvgActions    float64 `json:"avg_actions"`
	AvgInterrupts float64 `json:"avg_interrupts"`
	AvgStuck      float64 `json:"avg_stuck"`
}

func (r rates) minus(o rates) rates {
	return rates{
		r.SuccessRate - o.SuccessRate, r.AvgDurationMs - o.AvgDurationMs, r.AvgTickMs - o.AvgTickMs, r.MaxTickMs - o.MaxTickMs,
		r.AvgActions - o.AvgActions, r.AvgInterrupts - o.AvgInterrupts, r.AvgStuck - o.AvgStuck,
	}
}

// summarize returns one summary for each group, by name and then version.
func summarize(metrics []store.Metrics, groupOf func(store.Metrics) group) []*summary {
	groups := map[group]*summary{}
	for _, m := range metrics {
		g := groupOf(m)
		if groups[g] == nil {
			groups[g] = &summary{group: g, Statuses: map[string]int{}}
		}
		groups[g].add(m)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *summary) int {
		return cmp.Or(cmp.Compare(a.BehaviorName, b.BehaviorName), cmp.Compare(a.BehaviorVersion, b.BehaviorVersion))
	})
}

func (s *summary) add(m store.Metrics) {
	s.Executions++
	s.Statuses[m.Status]++
	s.TickCount += m.TickCount
	s.DurationMs += m.DurationMs
	s.LateTicks += m.LateTicks
	s.StuckCount += m.StuckCount
	s.InterruptCount += m.InterruptCount
	s.ActionsDispatched += m.ActionsDispatched
	if s.TickCount > 0 {
		s.AvgTickMs += (m.AvgTickMs - s.AvgTickMs) * float64(m.TickCount) / float64(s.TickCount)
	}
	s.MaxTickMs = max(s.MaxTickMs, m.MaxTickMs)
	each := func(total int64) float64 { return float64(total) / float64(s.Executions) }
	s.SuccessRate, s.AvgDurationMs = each(int64(s.Statuses[string(behavior.Success)])), each(s.DurationMs)
	s.AvgActions, s.AvgInterrupts, s.AvgStuck = each(s.ActionsDispatched), each(s.InterruptCount), each(s.StuckCount)
}
