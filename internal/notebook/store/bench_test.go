//go:build unix

package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// benchBody is about 600 bytes of common words, and one that only proposal n has.
func benchBody(n int) string {
	var b strings.Builder
	for i := range 80 {
		fmt.Fprintf(&b, "word%d ", (n*31+i*i*7)%997)
	}
	return fmt.Sprintf("## Observation\n\n%s rare%dx", &b, n)
}

// reportCPU, when deferred, adds the processor time of an operation, which a busy
// machine or disk disturbs far less than the time on the clock.
func reportCPU(b *testing.B) func() {
	used := func() int64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	return func() { b.ReportMetric(float64(used()-before)/float64(b.N), "cpu-ns/op") }
}

// BenchmarkNotebook times one call in notebooks of three sizes. Compare each
// operation across the sizes, and search with read. Building the largest takes minutes.
func BenchmarkNotebook(b *testing.B) {
	for _, size := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint("proposals=", size), func(b *testing.B) {
			options := Options{Dir: b.TempDir(), Index: index.Options{CacheDir: b.TempDir(), Now: later}}
			f := open(b, options)
			for n := range size {
				f.save(fmt.Sprintf("proposals/%s/p%d.md", notebook.Systems[1+n%5], n), typed(fmt.Sprint("p", n), "")+benchBody(n))
			}
			f.get("p0")
			calls := 0
			next := func() int { calls++; return calls * 7919 % size }

			b.Run("read", func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					f.get(fmt.Sprint("p", next()))
				}
			})
			b.Run("search", func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					if found := must(f.Search(ctx, SearchRequest{Query: fmt.Sprintf("rare%dx", next())})); found.Count != 1 {
						b.Fatalf("found %d, want 1", found.Count)
					}
				}
			})
			b.Run("restart", func(b *testing.B) {
				defer reportCPU(b)()
				parsed := 0
				for b.Loop() {
					again := open(b, options)
					again.get("p0")
					parsed += again.index.Parsed()
					again.Close()
				}
				b.ReportMetric(float64(parsed), "files-parsed")
			})
			// Each write also pays for indexing the one before it.
			b.Run("write", func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					n := next()
					must(f.WriteProposal(ctx, update(fmt.Sprint("p", n), benchBody(calls), "proposed_by", notebook.Systems[1+n%5])))
				}
			})
		})
	}
}

// BenchmarkBareSyncedWrite is what the disk charges for one durable file.
func BenchmarkBareSyncedWrite(b *testing.B) {
	file, data := filepath.Join(b.TempDir(), "p.md"), []byte(typed("p", "")+benchBody(0))
	for b.Loop() {
		if err := atomicfile.Write(file, data, 0o644); err != nil {
			b.Fatal(err)
		}
	}
}
