package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// medians times each job in turn, for the given rounds after one that warms the caches.
// Taking turns spreads the machine's moods over all of them.
func medians(rounds int, jobs ...func()) []time.Duration {
	times := make([][]time.Duration, len(jobs))
	for round := range rounds + 1 {
		for i, job := range jobs {
			start := time.Now()
			job()
			if round > 0 {
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	out := make([]time.Duration, len(jobs))
	for i := range jobs {
		out[i] = median(times[i])
	}
	return out
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func ratio[T time.Duration | float64](a, b T) float64 { return float64(a) / float64(b) }

func ms(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", float64(d)/float64(time.Millisecond))
}

// row prints one result beside its target.
func row(met bool, target, format string, args ...any) {
	mark := "MISSED"
	if met {
		mark = "met"
	}
	fmt.Printf("%-6s  %s  [%s]\n", mark, fmt.Sprintf(format, args...), target)
}

// node has the same bare environment as the binary, so no NODE_EXTRA_CA_CERTS.
func node(b *testing.B, dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("node", args...)
	cmd.Dir, cmd.Env = dir, testkit.Env(b)
	return cmd
}

func peers(b *testing.B) string {
	modules := testkit.Path("internal", "tools", "node_modules")
	if _, err := os.Stat(modules); err != nil {
		b.Fatal("the peers are not installed; use make bench")
	}
	return modules
}

func succeed(b *testing.B, cmd *exec.Cmd) string {
	out := testkit.Run(b, cmd)
	if out.Code != 0 {
		b.Fatalf("%v exited %d\n%s%s", cmd.Args, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}
