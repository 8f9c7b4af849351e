package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/testkit"
)

var ctx = store.WithClient(context.Background(), "tester")

type fixture struct {
	*store.Store
	t *testing.T
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fresh(t *testing.T, files map[string]string) fixture {
	s := must(store.Open(store.Options{Dir: testkit.Write(t, t.TempDir(), files), NoCache: true}))
	t.Cleanup(s.Close)
	return fixture{s, t}
}

// typed is a valid proposal as a person would write it.
func typed(id, more string) string {
	return "---\nid: " + id + "\ntitle: Typed\nproposal_kind: orphan\nproposed_by: curate\nproposed_at: 2026-03-01\n" + more + "---\nBody\n"
}

func (f fixture) create(ids ...string) {
	for _, id := range ids {
		must(f.WriteProposal(ctx, store.ProposalWrite{Frontmatter: must(notebook.Parse([]byte(typed(id, "")))).Frontmatter, Body: "Written"}))
	}
}

func (f fixture) record(id, result string) store.ExperimentRef {
	return must(f.WriteExperiment(ctx, store.ExperimentWrite{Experiment: notebook.Experiment{ProposalID: id, Result: result}}))
}

func (f fixture) full(file string) string { return filepath.Join(f.Dir(), file) }

func (f fixture) text(file string) string { return testkit.Read(f.t, f.Dir(), file) }

func (f fixture) save(file, text string) { testkit.Write(f.t, f.Dir(), map[string]string{file: text}) }

func (f fixture) do(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) equal(got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("got %v, want %v", got, want)
	}
}

// findings returns a line for each problem that doctor finds.
func (f fixture) findings() (lines []string) {
	for _, check := range Run(ctx, f.Dir()).Checks {
		for _, problem := range check.Problems {
			lines = append(lines, string(check.Status)+" "+check.ID+" "+problem.String())
		}
	}
	return lines
}

func (f fixture) wantFindings(prefixes ...string) {
	f.t.Helper()
	got := f.findings()
	for i, prefix := range prefixes {
		if len(got) != len(prefixes) || !strings.HasPrefix(got[i], prefix) {
			f.t.Fatalf("doctor found:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(prefixes, "\n"))
		}
	}
}

func TestDoctorFindsInvalidFilesCopiesAndLooseLinks(t *testing.T) {
	fresh(t, map[string]string{
		"proposals/x/broken.md": "text", "proposals/x/invalid.md": typed("invalid", "status: apply\n"),
		"proposals/x/twin.md": typed("twin", ""), "proposals/y/twin.md": typed("twin", ""),
		"proposals/x/one.md": typed("one", "supersedes: ghost\n"), "proposals/x/one copy.md": typed("one", ""), "proposals/y/One.md": typed("One", ""),
		"proposals/x/ring.md": typed("ring", "superseded_by: ring\n"), "gaps (conflicted copy).md": "",
		"gaps.md":                   "- [`abcd`] a\n- [`abcd`] b\n* [`abce`] c\n",
		"experiments/gone/notes.md": "---\n{proposal_id: gone, run_timestamp: x, input: i, result: r}\n---",
	}).wantFindings(
		"fail files experiments/gone/notes.md: its name is not a time",
		"fail files proposals/x/broken.md:1: the file has no frontmatter",
		"fail files proposals/x/invalid.md:7: status: must be one of",
		"warn gaps gaps.md:3: this counts as prose", "warn gaps gaps.md: more than one gap has the id abcd",
		"fail ids proposals/x/twin.md", "fail ids proposals/y/twin.md",
		"warn copies proposals/x/one copy.md: repeats the id",
		"warn copies proposals/x/one copy.md: its id differs only in letter case",
		"warn copies gaps (conflicted copy).md",
		`warn links proposals/x/one.md: supersedes: no proposal has the id "ghost"`,
		"warn links proposals/x/ring.md: superseded_by: proposals/x/ring.md does not link back",
		"warn links proposals/x/ring.md: following superseded_by",
		"warn links experiments/gone: no proposal",
	)
}

func TestDoctorComparesTheFolderWithItsHistory(t *testing.T) {
	f := fresh(t, nil)
	f.equal(Run(ctx, f.full("absent")).Status, health.Skip)
	f.create("damaged", "deleted", "edited", "reverted")
	stale := f.text("proposals/curate/reverted.md")
	must(f.UpdateStatus(ctx, store.StatusUpdate{ID: "reverted", Status: "applied"}))
	experiment := f.record("edited", "failed badly").Path
	must(f.RemoveGap(ctx, store.GapRef{GapID: must(f.AddGap(ctx, store.GapRequest{Query: "Dropped on purpose"})).GapID}))
	must(f.AddGap(ctx, store.GapRequest{Query: "What is a gap?"}))
	f.equal(Run(ctx, f.Dir()).Status, health.Pass)

	f.do(os.WriteFile(must(filepath.Glob(f.full(store.HistoryDir + "/proposals/damaged/*")))[0], []byte("{}\n"), 0o644))
	f.do(os.Remove(f.full("proposals/curate/deleted.md")))
	f.save("proposals/curate/edited.md", typed("edited", ""))
	f.save("proposals/curate/reverted.md", stale)
	f.save(experiment, strings.Replace(f.text(experiment), "failed badly", "went well", 1))
	f.save("gaps.md", "An editor's old buffer\n")
	f.save(".ethogram/work/.ethogram-1.tmp.a.b.swap", "A displaced save")
	f.wantFindings(
		"fail history .ethogram/history/proposals/damaged/000001-",
		"fail experiments "+experiment+": altered since it was written",
		"warn overwritten proposals/curate/deleted.md: deleted since",
		"warn overwritten proposals/curate/edited.md: edited since",
		"warn overwritten proposals/curate/reverted.md: an older version was saved over",
		"warn overwritten gaps.md: the gap 1f77ed46, added by tester",
		"warn overwritten .ethogram/work/.ethogram-1.tmp.a.b.swap: holds a save",
	)
	f.equal(len(must(f.History(ctx, store.HistoryRequest{ID: "damaged"})).Damaged), 1)
}
