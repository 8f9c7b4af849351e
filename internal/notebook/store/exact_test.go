package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

// later is a clock by which every file has settled, so that stamps are trusted.
func later() time.Time { return time.Now().Add(time.Hour) }

var (
	someIDs   = []string{"a", "b", "c"}
	someWords = []string{"alpha", "gamma", "delta"} // of one length, so that edits keep a file's size
	someDirs  = []string{"proposals/curate", "proposals/.x", "proposals/curate/deep", "proposals", "experiments/a", "attic"}
)

// answers returns, as text, what the read tools say.
func (f fixture) answers() string {
	var all []any
	note := func(result any, err error) { all = append(all, result, fmt.Sprint(err)) }
	note(f.ListProposals(ctx, ProposalFilter{}))
	note(f.ListExperiments(ctx, ExperimentFilter{}))
	note(f.ListGaps(ctx, Paging{}))
	for i, id := range someIDs {
		note(f.ReadDossier(ctx, IDRequest{id}))
		note(f.Search(ctx, SearchRequest{Query: someWords[i]}))
	}
	return jsjson.Indent(must(jsjson.Marshal(all)))
}

// scan lists the proposals with no index at all.
func (f fixture) scan() (rows []ProposalRow) {
	_ = fs.WalkDir(os.DirFS(f.root), "proposals", func(file string, _ fs.DirEntry, _ error) error {
		if current, err := f.read(file); err == nil && current.exists() && strings.HasSuffix(file, ".md") {
			found := index.Describe(file, current.data)
			found.Modified = current.info.ModTime()
			rows = append(rows, proposalRow(found))
		}
		return nil
	})
	return rows
}

// meddle makes one random tool call or hand edit. Many of them fail, which is part of the test.
func (f fixture) meddle(t *rapid.T) {
	pick := func(from []string) string { return rapid.SampledFrom(from).Draw(t, "choice") }
	file := func() string { return f.full(pick(someDirs) + "/" + pick(someIDs) + ".md") }
	text := func() []byte { return []byte(typed(pick(someIDs), "") + pick(someWords)) }
	write := func(path string, data []byte) error {
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		return os.WriteFile(path, data, 0o644)
	}
	existing := func() string {
		files := slices.Concat(must(filepath.Glob(f.full("[pea]*/*.md"))), must(filepath.Glob(f.full("[pea]*/*/?.md"))))
		return pick(append(files, f.full("gaps.md")))
	}
	calls := []func() *fault.Error{
		func() *fault.Error { return refusal(f.WriteProposal(ctx, proposal(pick(someIDs), pick(someWords)))) },
		func() *fault.Error {
			return refusal(f.WriteProposal(ctx, update(pick(someIDs), pick(someWords), "proposed_by", pick(notebook.Systems))))
		},
		func() *fault.Error {
			return refusal(f.UpdateStatus(ctx, StatusUpdate{ID: pick(someIDs), Status: pick(notebook.Statuses)}))
		},
		func() *fault.Error { return refusal(f.Supersede(ctx, Supersession{pick(someIDs), pick(someIDs)})) },
		func() *fault.Error { return refusal(f.WriteExperiment(ctx, run(pick(someIDs), pick(someWords), ""))) },
		func() *fault.Error {
			added, err := f.AddGap(ctx, GapRequest{Query: pick(someWords)})
			if err != nil || !added.AlreadyPresent {
				return refusal(added, err)
			}
			return refusal(f.ResolveGap(ctx, Resolution{GapRef{added.GapID}, pick(someWords), pick(someIDs)}))
		},
	}
	edits := []func() error{
		func() error { return write(file(), text()) },
		func() error { return write(existing(), text()) },
		func() error { return write(existing(), []byte("---\n- [`abcd`] "+pick(someWords))) },
		func() error { _ = write(f.full("draft"), text()); return os.Rename(f.full("draft"), existing()) },
		func() error { return os.Rename(existing(), file()) },
		func() error { return os.Remove(existing()) },
		func() error { return os.Symlink(existing(), file()) },
		func() error { return os.Rename(f.full(pick(someDirs)), f.full(pick(someDirs))) },
		func() error { return os.RemoveAll(f.full(pick(someDirs))) },
		func() error { return os.Symlink(f.full("attic"), f.full(pick(someDirs[:3]))) },
	}
	if i := rapid.IntRange(0, 999).Draw(t, "step") * 7 % (len(calls) + len(edits)); i >= len(calls) {
		_ = edits[i-len(calls)]()
	} else if failure := calls[i](); failure.Code == notebook.CodeBusy {
		t.Fatalf("a write never saw its file as the index has it: %v", failure)
	}
}

func TestIndexedAnswersEqualAFreshScan(t *testing.T) {
	seeded.Check(t, 3, func(r *rapid.T) {
		// Two watching stores share a database, as two servers do; a third sweeps.
		shared := Options{Dir: t.TempDir(), Index: index.Options{CacheDir: t.TempDir()}}
		stores := []fixture{open(t, shared), open(t, shared), open(t, Options{Dir: shared.Dir, Index: index.Options{Sweep: true}})}
		for range 3 {
			for range 12 {
				f := rapid.SampledFrom(stores).Draw(r, "store")
				f.meddle(r)
				got, want := must(f.ListProposals(ctx, ProposalFilter{})).Proposals, f.scan()
				if fmt.Sprint(got) != fmt.Sprint(want) {
					r.Fatalf("the index lists\n%v\nbut the folder has\n%v", got, want)
				}
			}
			scanner := open(t, Options{Dir: shared.Dir})
			want := scanner.answers()
			scanner.Close()
			for i, f := range stores {
				if got := f.answers(); got != want {
					r.Fatalf("store %d answers\n%s\nbut a fresh scan gives\n%s", i, got, want)
				}
			}
		}
		for _, f := range stores {
			f.Close()
		}
	})
}

func TestARestartParsesOnlyWhatChanged(t *testing.T) {
	options := Options{Dir: testkit.Copy(t, testkit.Path("testdata", "notebook", "sample")), Index: index.Options{CacheDir: t.TempDir(), Now: later}}
	first := open(t, options)
	first.get("feed-ratio")
	first.equal(first.index.Parsed(), 21)
	first.Close()

	first.save("proposals/field-crew/feed-ratio.md", typed("feed-ratio", ""))
	second := open(t, options)
	second.equal([]any{second.get("feed-ratio").Body, second.index.Parsed()}, "[Body 1]")
}

func TestTheIndexIsRebuiltUnasked(t *testing.T) {
	for name, harm := range map[string]func(db string) error{
		"deleted":    os.Remove,
		"emptied":    func(db string) error { return os.Truncate(db, 0) },
		"not SQLite": func(db string) error { return os.WriteFile(db, []byte(strings.Repeat("junk", 2000)), 0o600) },
		"cut short":  func(db string) error { return os.Truncate(db, 9000) },
		"no cache left": func(db string) error {
			_ = os.RemoveAll(filepath.Dir(db))
			return os.WriteFile(filepath.Dir(db), nil, 0o600)
		},
	} {
		for _, restart := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				cache := filepath.Join(t.TempDir(), "cache")
				f := open(t, Options{Index: index.Options{CacheDir: cache}})
				f.save("proposals/x/a.md", typed("a", ""))
				if f.get("a"); restart {
					f.Close()
				} else {
					testkit.NotOnWindows(t, "does not let a database be removed while it is open")
				}
				f.do(harm(must(filepath.Glob(filepath.Join(cache, "*.db")))[0]))
				f.save("proposals/x/b.md", typed("b", ""))
				f.equal(must(f.Search(ctx, SearchRequest{Query: "typed"})).Count, 2)
			})
		}
	}
}

func TestChangesThatNoWatchReportsStillShow(t *testing.T) {
	elsewhere := testkit.Write(t, t.TempDir(), map[string]string{"hard": typed("hard", "")})
	f := fresh(t, map[string]string{"proposals/x/a.md": typed("a", "")})
	f.symlink(filepath.Join(elsewhere, "soft"), "proposals/x/soft.md")
	f.do(os.Link(filepath.Join(elsewhere, "hard"), f.full("proposals/x/hard.md")))
	f.equal(must(f.ListProposals(ctx, ProposalFilter{})).Count, 2)
	testkit.Write(t, elsewhere, map[string]string{"soft": typed("soft", ""), "hard": typed("hard", "v: 2\n")})
	f.equal([]string{f.get("soft").Body, f.get("hard").Text("v")}, "[Body 2]")

	f.do(os.Rename(f.root, filepath.Join(elsewhere, "moved")))
	f.save("proposals/x/z.md", typed("z", ""))
	f.equal(must(f.ListProposals(ctx, ProposalFilter{})).Proposals[0].ID, "z")
	f.do(os.RemoveAll(f.root))
	f.save("proposals/x/y.md", typed("y", ""))
	f.equal(must(f.ListProposals(ctx, ProposalFilter{})).Proposals[0].ID, "y")
}

func TestAFloodOfEventsLosesNoChange(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/x/a.md": typed("a", ""), "0": "", "1": ""})
	f.get("a")
	for i := range 20_000 { // more than Linux queues by default
		f.do(os.Chmod(f.full(fmt.Sprint(i%2)), 0o644))
	}
	f.save("proposals/x/a.md", typed("a", "v: 2\n"))
	f.equal(f.get("a").Text("v"), "2")
}

// unwatched returns a store that has made its first, full comparison.
func unwatched(t *testing.T, files map[string]string) fixture {
	f := open(t, Options{Dir: testkit.Write(t, t.TempDir(), files), Index: index.Options{Sweep: true}})
	must(f.ListGaps(ctx, Paging{}))
	return f
}

func TestWithNoWatcherOneRecordIsAsAFreshScanHasIt(t *testing.T) {
	seeded.Check(t, 3, func(r *rapid.T) {
		f := unwatched(t, nil)
		for range 25 {
			f.meddle(r)
			id, scanner := rapid.SampledFrom(someIDs).Draw(r, "id"), open(t, Options{Dir: f.root})
			var answers [2]string
			for i, reader := range []fixture{f, scanner} {
				d, err := reader.ReadDossier(ctx, IDRequest{id})
				d.Proposal.Duplicates = nil // another file that takes the id in an edit shows after the next scan
				answers[i] = string(must(jsjson.Marshal([]any{d, fmt.Sprint(err)})))
			}
			if scanner.Close(); answers[0] != answers[1] {
				r.Fatalf("the store answers\n%s\nbut a fresh scan gives\n%s", answers[0], answers[1])
			}
		}
		f.Close()
	})
}

func TestWithNoWatcherOnlyAMissScans(t *testing.T) {
	f := unwatched(t, map[string]string{"proposals/curate/a.md": typed("a", ""), "proposals/y/b.md": typed("b", ""),
		runFile("b", 0): "---\na: 1\n---"})
	f.save("proposals/y/b.md", typed("renamed", ""))
	f.save(runFile("b", 0), "---\na: 2\n---")
	f.save("proposals/curate/a.md", typed("a", "v: 2\n"))
	f.equal([]any{f.get("a").Text("v"), f.index.Parsed()}, "[2 4]")
	must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied"}))
	must(f.WriteProposal(ctx, update("a", "New")))
	must(f.WriteExperiment(ctx, run("a", "r", "")))
	must(f.Claim(ctx, ClaimRequest{ID: "a", Owner: "x"}))
	// The other two edits are still unread.
	f.equal([]any{len(must(f.ReadDossier(ctx, IDRequest{"a"})).Experiments), f.index.Parsed()}, "[1 8]")

	f.save("proposals/z/deep/a (conflict).md", typed("a", ""))
	f.equal(f.get("a").Duplicates, "[proposals/z/deep/a (conflict).md]")
	f.equal(refusal(f.WriteProposal(ctx, proposal("renamed", ""))).Code, notebook.CodeIDConflict)

	f.save("outside.md", typed("outside", ""))
	for _, system := range []string{"..", "../..", "a\x00b", strings.Repeat("x", 5000)} {
		f.equal(must(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{System: system}})).Count, 0)
		f.equal(refusal(f.ReadAnswer(ctx, system+"/outside")).Code, notebook.CodeNotFound)
	}
}
