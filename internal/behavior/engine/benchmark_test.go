package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkManyExecutions runs 500 trees of 100 nodes in real time, recorded and stored,
// while status is read. Each iteration is one second.
func BenchmarkManyExecutions(b *testing.B) {
	const executions, readsPerSecond = 500, 100
	var branches []string
	for i := range 11 {
		check := fmt.Sprintf(`{"type":"condition","name":"blackboard_check","parameters":{"key":"k%d","expected":1}},`, i)
		branches = append(branches, `{"type":"selector","children":[`+strings.Repeat(check, 7)+`{"type":"action","name":"idle"}]}`)
	}
	branches[0] = strings.Replace(branches[0], "idle", "gather", 1) // so that every tick has a write to record
	e := newBench(b, b.TempDir())
	e.register("main", `{"type":"sequence","children":[`+strings.Join(branches, ",")+`]}`)
	ids := make([]string, executions)
	for i := range ids {
		ids[i] = must(e.dispatch("main", Load{}))
	}
	totals := func() (ticks, late float64) {
		for _, id := range ids {
			m := e.status(id).State.Measures
			ticks, late = ticks+float64(m.TickCount), late+float64(m.LateTicks)
		}
		return ticks, late
	}
	ticksBefore, lateBefore := totals()
	reads := time.NewTicker(time.Second / readsPerSecond)
	for next := 0; b.Loop(); {
		for range readsPerSecond {
			<-reads.C
			e.status(ids[next%executions])
			next++
		}
	}
	ticks, late := totals()
	ticks, late = ticks-ticksBefore, late-lateBefore
	b.ReportMetric(100*late/(ticks+late), "%late")
	b.ReportMetric(ticks/executions/b.Elapsed().Seconds(), "Hz")
}
