package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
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

// BenchmarkNotebook goes through a stdio server, so each figure is a whole MCP call.
func BenchmarkNotebook(b *testing.B) {
	sizes := []int{100, 10_000, 100_000}
	var reads, writes, searches []func()
	turn := 0
	for _, size := range sizes {
		files := map[string]string{}
		for n := range size {
			files[fmt.Sprintf("proposals/curate/p%d.md", n)] = fmt.Sprintf(
				"---\nid: p%d\ntitle: Proposal %[1]d\nproposal_kind: orphan\nproposed_by: curate\nproposed_at: '2026-01-02T03:04:05Z'\n---\n\nThe page about topic%[1]dx has no inbound links.\n", n)
		}
		dir := testkit.Write(b, b.TempDir(), files)
		client := testkit.Stdio(b, testkit.Command(b, dir, "notebook", "serve", "--stdio", "--dir", dir))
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
