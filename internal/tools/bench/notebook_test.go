package bench

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/testkit"
)

func proposal(id, mode, body string) map[string]any {
	return map[string]any{"mode": mode, "body": body, "frontmatter": map[string]any{
		"id": id, "title": "A title", "proposal_kind": "orphan", "proposed_by": "curate", "proposed_at": "2026-01-02T03:04:05Z",
	}}
}

func proposalFiles(size int) map[string]string {
	files := map[string]string{}
	for n := range size {
		files[fmt.Sprintf("proposals/curate/p%d.md",
			n)] = fmt.Sprintf("---\nid: p%d\ntitle: Proposal %[1]d\nproposal_kind: orphan\nproposed_by: curate\n"+
			"proposed_at: '2026-01-02T03:04:05Z'\n---\n\nThe page about topic%[1]dx has no inbound links.\n", n)
	}
	return files
}

func serveNotebook(b *testing.B, dir, watch string) *testkit.Client {
	cmd := testkit.Command(b, dir, "notebook", "serve", "--stdio", "--dir", dir)
	cmd.Env = append(cmd.Env, "ETHOGRAM_NOTEBOOK_WATCH="+watch)
	return testkit.Stdio(b, cmd)
}

// BenchmarkNotebook goes through a stdio server, so each figure is a whole MCP call.
func BenchmarkNotebook(b *testing.B) {
	sizes := []int{100, 10_000, 100_000}
	var reads, writes, searches []func()
	turn := 0
	for _, size := range sizes {
		client := serveNotebook(b, testkit.Write(b, b.TempDir(), proposalFiles(size)), "on")
		start := time.Now()
		mustCall(b, client, "read_proposal", `{"id":"p0"}`)
		fmt.Printf("        first call on %d proposals, which builds the index: %s\n", size, ms(time.Since(start)))
		pick := func() string { turn++; return strconv.Itoa(turn * 7919 % size) }
		reads = append(reads, func() { mustCall(b, client, "read_proposal", map[string]any{"id": "p" + pick()}) })
		writes = append(writes, func() { mustCall(b, client, "write_proposal", proposal("p"+pick(), "update", strconv.Itoa(turn))) })
		searches = append(searches, func() { mustCall(b, client, "search_notebook", map[string]any{"query": "topic" + pick() + "x"}) })
	}
	bare := filepath.Join(b.TempDir(), "file")
	writes = append(writes, func() {
		if err := atomicfile.Write(bare, make([]byte, 300), 0o644); err != nil {
			b.Fatal(err)
		}
	})
	read, search, write := medians(301, reads...), medians(301, searches...), medians(101, writes...)
	for i, size := range sizes {
		row(ratio(read[i], read[0]) <= 2 && ratio(write[i], write[0]) <= 2 && ratio(search[i], read[i]) <= 10, "at most 2 times the cost at 100; a search at most 10 reads",
			"notebook of %d: read %s (%.2f), write %s (%.2f; %.1f bare synced writes of %s), search %s (%.1f reads)", size,
			ms(read[i]), ratio(read[i], read[0]), ms(write[i]), ratio(write[i], write[0]), ratio(write[i], write[3]), ms(write[3]), ms(search[i]), ratio(search[i], read[i]))
	}
}

// BenchmarkUnwatchedNotebook has the watcher off, as it is on macOS and Windows.
func BenchmarkUnwatchedNotebook(b *testing.B) {
	var reads, updates, creates []func()
	turn := 0
	for _, size := range []int{100, 10_000} {
		client := serveNotebook(b, testkit.Write(b, b.TempDir(), proposalFiles(size)), "off")
		pick := func() string { turn++; return "p" + strconv.Itoa(turn*7919%size) }
		reads = append(reads, func() { mustCall(b, client, "read_proposal", map[string]any{"id": pick()}) })
		updates = append(updates, func() { mustCall(b, client, "write_proposal", proposal(pick(), "update", strconv.Itoa(turn))) })
		creates = append(creates, func() { turn++; mustCall(b, client, "write_proposal", proposal(fmt.Sprint("new", turn), "create", "")) })
	}
	// A file younger than two seconds is read again by every call, since its times are not yet trusted.
	time.Sleep(2 * time.Second)
	read, update, create := medians(301, reads...), medians(41, updates...), medians(11, creates...)
	row(ratio(read[1], read[0]) <= 3, "a read at most 3 times the cost at 100",
		"unwatched notebook of 100 and of 10000: read %s and %s (%.2f), update %s and %s, create %s and %s",
		ms(read[0]), ms(read[1]), ratio(read[1], read[0]), ms(update[0]), ms(update[1]), ms(create[0]), ms(create[1]))
}

// BenchmarkComparison ranks 500 proposals of 100 seeds each against a baseline, as one MCP call that returns every row.
func BenchmarkComparison(b *testing.B) {
	const proposals, seeds = 500, 100
	files, random := proposalFiles(proposals), rand.New(rand.NewPCG(1, 2))
	dir := testkit.Write(b, b.TempDir(), files)
	first := serveNotebook(b, dir, "on")
	for id := range proposals {
		// One run is written by the server, and the other seeds copy it, with the hash of the body that it tested.
		written := mustCall(b, first, "write_experiment", fmt.Sprintf(`{"proposal_id": "p%d", "input": "Train", "result": "Done",
			"outcome": "passed", "metrics": {"accuracy": 0.4242, "loss": 1}, "params": {"seed": 0, "layers": %d}}`, id, id%10))
		text := testkit.Read(b, dir, written.Get("path").(string))
		for seed := 1; seed < seeds; seed++ {
			run := strings.NewReplacer("seed: 0", fmt.Sprint("seed: ", seed), "0.4242", fmt.Sprintf("%.4f", random.Float64())).Replace(text)
			testkit.Write(b, dir, map[string]string{fmt.Sprintf("experiments/p%d/2026-01-02T03-04-05-%06dZ.md", id, seed): run})
		}
	}
	for _, watch := range []string{"on", "off"} {
		client := serveNotebook(b, dir, watch)
		compare := func(arguments string) func() {
			return func() {
				mustCall(b, client, "compare_experiments", `{"metric": "accuracy", "goal": "max", `+arguments+`}`)
			}
		}
		took := medians(9, compare(`"baseline": "p0"`), compare(`"group_by": "layers", "baseline": 0`))
		text := fmt.Sprintf("comparison of %d runs, watcher %s: by proposal %s, by parameter %s", proposals*seeds, watch, ms(took[0]),
			ms(took[1]))
		if watch == "on" {
			row(max(took[0], took[1]) < 200*time.Millisecond, "under 200 ms", "%s", text)
		} else {
			fmt.Println("        " + text)
		}
	}
}
