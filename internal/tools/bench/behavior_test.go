package bench

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// goBenchmark runs a benchmark that lives beside its code, and returns a reader of its metrics.
func goBenchmark(b *testing.B, pkg, pattern string, flags ...string) func(unit string) float64 {
	cmd := exec.Command("go", append([]string{"test", pkg, "-run=^$", "-bench=" + pattern}, flags...)...)
	cmd.Dir = testkit.Path()
	out := succeed(b, cmd)
	return func(unit string) float64 {
		match := regexp.MustCompile(`([\d.]+) ` + regexp.QuoteMeta(unit) + `\s`).FindStringSubmatch(out)
		if match == nil {
			b.Fatalf("no %s in\n%s", unit, out)
		}
		value, _ := strconv.ParseFloat(match[1], 64)
		return value
	}
}

func BenchmarkTick(b *testing.B) {
	peers(b)
	peer, err := strconv.ParseFloat(strings.TrimSpace(succeed(b, node(b, "peers", "tree.mjs"))), 64)
	if err != nil {
		b.Fatal(err)
	}
	ours := goBenchmark(b, "./internal/behavior", "Tick1000Nodes/blackboard_check")
	row(peer/ours("ns/op") >= 5 && ours("allocs/op") == 0, "5 times faster, no allocation",
		"tick of 1,000 nodes: %.1f ns a node, %.0f allocations; mistreevous %.1f ns: %.1f times faster", ours("ns/op")/1000, ours("allocs/op"), peer/1000, peer/ours("ns/op"))
}

func BenchmarkPageChangeToKey(b *testing.B) {
	ours := goBenchmark(b, "./internal/behavior/browser", "PageChangeToKey")
	row(ours("p50-ms") <= 4 && ours("p99-ms") <= 16 && ours("lost-frames") == 0, "p50 4 ms, p99 16 ms, no frame lost",
		"page change to key: p50 %.1f ms, p99 %.1f ms over %.0f changes in a minute; %.0f frames not ticked, %.0f dropped by the browser",
		ours("p50-ms"), ours("p99-ms"), ours("changes"), ours("lost-frames"), ours("dropped-frames"))
}

// BenchmarkExecutions runs recorded 100-node trees in one server while a client polls it.
func BenchmarkExecutions(b *testing.B) {
	const watch = 20 * time.Second
	check := func(key string) string {
		return `{"type":"condition","name":"blackboard_check","parameters":{"key":"` + key + `","expected":true}}`
	}
	selector := `{"type":"selector","children":[` + strings.Repeat(check("off")+",", 7) + check("on") + `]}`
	tree := `{"type":"sequence","children":[` + strings.Repeat(selector+",", 10) + selector + `]}`
	for _, count := range []int{1, 500} {
		cmd := testkit.Command(b, b.TempDir(), "behavior", "run")
		client := testkit.Stdio(b, cmd)
		mustCall(b, client, "manage_behaviors", `{"action":"register","name":"wide","tree":`+tree+`}`)
		var ids []any
		for range count {
			ids = append(ids, mustCall(b, client, "load_behavior", `{"action":"load","behavior_name":"wide","parameters":{"on":true,"off":false}}`).Get("id"))
			time.Sleep(time.Second / 55) // loads are limited to 60 a second
		}
		totals := func() (ticks, late float64, at time.Time) {
			at = time.Now()
			for _, id := range ids {
				m := mustCall(b, client, "get_metrics", map[string]any{"action": "current", "execution_id": id})
				ticks, late = ticks+m.Get("0.tick_count").(float64), late+m.Get("0.late_ticks").(float64)
			}
			return ticks, late, at.Add(time.Since(at) / 2)
		}
		ticksBefore, lateBefore, start := totals()
		var answers []time.Duration
		for time.Since(start) < watch {
			asked := time.Now()
			mustCall(b, client, "get_status", map[string]any{"action": "current", "execution_id": ids[len(answers)%count]})
			answers = append(answers, time.Since(asked))
			time.Sleep(10 * time.Millisecond)
		}
		ticks, late, end := totals()
		ticks, late = ticks-ticksBefore, late-lateBefore
		row(late < ticks/100, "under 1% late ticks", "%d executions of 100 nodes: %.2f ticks a second each, %.2f%% late; %d status calls, median %s; %.0f MiB",
			count, ticks/float64(count)/end.Sub(start).Seconds(), 100*late/ticks, len(answers), ms(median(answers)), testkit.UsageOf(b, cmd.Process.Pid).ResidentMiB)
		_ = client.Session.Close()
	}
}
