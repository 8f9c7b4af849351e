package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/testkit"
)

var ctx = WithClient(context.Background(), "tester")

// A fixture is a store on a folder of the test's own.
type fixture struct {
	*Store
	t testing.TB
}

func open(t testing.TB, options Options) fixture {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	options.NoCache = true
	s := must(Open(options))
	t.Cleanup(s.Close)
	return fixture{s, t}
}

// fresh returns a notebook that holds these files.
func fresh(t testing.TB, files map[string]string) fixture {
	return open(t, Options{Dir: testkit.Write(t, t.TempDir(), files)})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func proposal(id, body string, more ...any) ProposalWrite {
	fields := []any{"id", id, "title", "About " + id, "proposal_kind", "orphan", "proposed_by", "curate", "proposed_at", "2026-03-01"}
	return ProposalWrite{Frontmatter: jsjson.NewObject(append(fields, more...)...), Body: body}
}

func update(id, body string, more ...any) ProposalWrite {
	write := proposal(id, body, more...)
	write.Mode = ModeUpdate
	return write
}

func run(id, result, at string) ExperimentWrite {
	write := ExperimentWrite{Experiment: notebook.Experiment{ProposalID: id, Input: "in", Result: result}}
	if at != "" {
		write.RunTimestamp = &at
	}
	return write
}

// typed is a valid proposal as a person would write it.
func typed(id, more string) string {
	return "---\nid: " + id + "\ntitle: Typed\nproposal_kind: orphan\nproposed_by: curate\nproposed_at: 2026-03-01\n" + more + "---\nBody\n"
}

func (f fixture) create(ids ...string) {
	for _, id := range ids {
		must(f.WriteProposal(ctx, proposal(id, "Body")))
	}
}

func (f fixture) get(id string) Proposal { return must(f.ReadProposal(ctx, IDRequest{id})) }

func (f fixture) text(file string) string { return testkit.Read(f.t, f.full(file)) }

func (f fixture) save(file, text string) { testkit.Write(f.t, f.root, map[string]string{file: text}) }

func (f fixture) do(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) symlink(target, file string) {
	f.t.Helper()
	f.do(os.MkdirAll(filepath.Dir(f.full(file)), 0o755))
	testkit.Symlink(f.t, target, f.full(file))
}

func (f fixture) equal(got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("got  %q\nwant %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// refusal returns the coded error of a call, or an empty one if it succeeded.
func refusal[T any](_ T, err error) *fault.Error {
	if err == nil {
		return &fault.Error{}
	}
	return fault.From(err)
}

// links returns "supersedes>superseded_by" for each id.
func (f fixture) links(ids ...string) (all []string) {
	for _, id := range ids {
		p := f.get(id)
		all = append(all, p.Text(notebook.KeySupersedes)+">"+p.Text(notebook.KeySupersededBy))
	}
	return all
}

func (f fixture) tools(id string) (all []string) {
	for _, v := range must(f.History(ctx, HistoryRequest{ID: id})).Versions {
		all = append(all, v.Tool)
	}
	return all
}

// once makes something happen the first time that a write reaches a step.
func (f fixture) once(step string, happen func() error) {
	f.reached = func(at string) error {
		if !strings.HasPrefix(at, step) {
			return nil
		}
		f.reached = func(string) error { return nil }
		return happen()
	}
}

func TestFolderComesFromTheEnvironmentAndIsNotCreated(t *testing.T) {
	home := resolveLinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, c := range [][3]string{{"", "", "Documents/EbonyEnriching"}, {"", "~/b", "b"}, {"~/a", "~/b", "a"}} {
		t.Setenv("EBONY_ENRICHING_DIR", c[0])
		t.Setenv("EBONY_DIR", c[1])
		f := fixture{must(Open(Options{NoCache: true})), t}
		f.equal(f.Dir(), filepath.Join(home, c[2]))
		f.equal(refusal(f.AddGap(ctx, GapRequest{Query: "q"})).Code, notebook.CodeNotInitialized)
		f.equal(f.Status().Exists, false)
	}
}

func TestStatusNamesTheWriterAndAWaitingCallCanGiveUp(t *testing.T) {
	f := fresh(t, nil)
	other := open(t, Options{Dir: f.root})
	f.once("replace", func() error {
		f.equal(*f.Status().Mutex.Holder, "write_proposal")
		waiting, giveUp := context.WithCancel(ctx)
		done := make(chan *fault.Error)
		go func() { done <- refusal(other.AddGap(waiting, GapRequest{Query: "never"})) }()
		testkit.Eventually(t, "the second writer to wait", func() bool { return other.Status().Mutex.Locked })
		giveUp()
		f.equal((<-done).Code, fault.Cancelled)
		return nil
	})
	f.create("a")
	f.equal(f.Status().Mutex.Locked, false)
	f.equal(must(other.AddGap(ctx, GapRequest{Query: "now"})).Position, 1)
}

func TestAnEditorsSaveDuringAWriteIsKept(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/curate/a.md": typed("a", ""), "gaps.md": "Prose\n"})
	f.once("replace", func() error { f.save("proposals/curate/a.md", typed("a", "late: edit\n")); return nil })
	must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied"}))
	f.equal(f.text("proposals/curate/a.md"), typed("a", "late: edit\nstatus: applied\n"))

	f.once("replace", func() error { f.save("gaps.md", "Late prose\n"); return nil })
	must(f.AddGap(ctx, GapRequest{Query: "q"}))
	f.equal(strings.HasPrefix(f.text("gaps.md"), "Late prose\n\n- [`"), true)

	f.once("replace", func() error { f.save("proposals/curate/b.md", typed("b", "")); return nil })
	f.equal(refusal(f.WriteProposal(ctx, proposal("b", ""))).Code, notebook.CodeAlreadyExists)
	f.equal(f.text("proposals/curate/b.md"), typed("b", ""))

	saves := 0
	f.reached = func(string) error { saves++; f.save("gaps.md", fmt.Sprint(saves)); return nil }
	f.equal(refusal(f.AddGap(ctx, GapRequest{Query: "r"})).Code, notebook.CodeBusy)
}

func TestAFullDiskFailsTheWriteAndChangesNothing(t *testing.T) {
	files := map[string]string{"proposals/curate/a.md": typed("a", ""), "proposals/curate/b.md": typed("b", ""), ignoreFile: "*"}
	f := fresh(t, files)
	for room := 0; ; room++ {
		left := room
		f.reached = func(step string) error {
			if strings.HasPrefix(step, "stage") {
				if left--; left < 0 {
					return syscall.ENOSPC
				}
			}
			return nil
		}
		_, err := f.Supersede(ctx, Supersession{"a", "b"})
		if err == nil {
			break
		}
		f.equal(errors.Is(err, syscall.ENOSPC), true)
		for file, text := range files {
			f.equal(f.text(file), text)
		}
		f.equal(f.links("a", "b"), "[> >]")
		f.equal(len(must(os.ReadDir(f.full(workDir)))), 2)
	}
	f.equal(f.links("a", "b"), "[>b a>]")
}

func TestAnInterruptedSupersessionShowsWholeAndIsFinished(t *testing.T) {
	for _, dying := range []string{"a", "b"} {
		f := fresh(t, map[string]string{"proposals/curate/a.md": typed("a", ""), "proposals/curate/b.md": typed("b", "")})
		f.once("replace proposals/curate/"+dying, func() error { return fs.ErrClosed })
		f.equal(refusal(f.Supersede(ctx, Supersession{"a", "b"})).Code, fault.Internal)

		reader := open(t, Options{Dir: f.root, ReadOnly: true})
		f.equal(reader.links("a", "b"), "[>b a>]")
		f.equal(f.text("proposals/curate/b.md"), typed("b", ""))

		f.save("proposals/curate/b.md", typed("b", "meanwhile: edited\n"))
		seen := reader.get("b").Revision
		must(f.AddGap(ctx, GapRequest{Query: "any write"}))
		f.equal(f.text("proposals/curate/a.md"), typed("a", "superseded_by: b\n"))
		f.equal(f.text("proposals/curate/b.md"), typed("b", "meanwhile: edited\nsupersedes: a\n"))
		f.equal(reader.get("b").Revision, seen)
		f.equal(f.missing(JournalFile), true)
	}
}

func TestAJournalCannotReachOutsideTheProposals(t *testing.T) {
	f := fresh(t, map[string]string{JournalFile: `{"format": 1, "links": [{"path": "proposals/../../x.md", "key": "supersedes"}]}`})
	f.equal(refusal(f.WriteProposal(ctx, proposal("a", ""))).Fields["path"], JournalFile)
}

func TestASupersessionThatCannotBeFinishedHoldsBackOnlyProposals(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/curate/a.md": typed("a", ""), "proposals/locked/b.md": typed("b", "")})
	f.reached = func(step string) error {
		if step == "replace proposals/locked/b.md" {
			return fs.ErrPermission
		}
		return nil
	}
	for _, failure := range []*fault.Error{
		refusal(f.Supersede(ctx, Supersession{"a", "b"})), refusal(f.UpdateStatus(ctx, StatusUpdate{ID: "b", Status: "applied"})),
	} {
		f.equal(strings.Contains(failure.Remedy, "proposals/locked/b.md"), true)
	}
	must(f.AddGap(ctx, GapRequest{Query: "q"}))
	must(f.WriteExperiment(ctx, run("b", "r", "")))

	f.reached = func(string) error { return nil }
	must(f.UpdateStatus(ctx, StatusUpdate{ID: "b", Status: "applied"}))
	f.equal(f.text("proposals/locked/b.md"), typed("b", "supersedes: a\nstatus: applied\n"))
}

func TestCopiesOfAProposal(t *testing.T) {
	const conflict, conflicted = "proposals/curate/x.sync-conflict-20230112-003022-ABCDEFG.md", "proposals/curate/x (conflicted copy).md"
	f := fresh(t, map[string]string{"proposals/curate/x.md": typed("x", ""), conflict: typed("x", "a: 1\n"), conflicted: typed("x", "a: 2\n")})
	f.equal(f.get("x").Duplicates, []string{conflicted, conflict})
	f.equal(must(f.UpdateStatus(ctx, StatusUpdate{ID: "x", Status: "applied"})).Path, "proposals/curate/x.md")
	f.equal(must(f.WriteProposal(ctx, update("x", "New"))).Duplicates, []string{conflicted, conflict})
	f.equal(f.text(conflict), typed("x", "a: 1\n"))

	f.do(os.Remove(f.full("proposals/curate/x.md")))
	f.equal(refusal(f.ReadProposal(ctx, IDRequest{"x"})).Fields["matches"], []string{conflicted, conflict})
	f.equal(refusal(f.WriteProposal(ctx, update("x", ""))).Code, notebook.CodeIDConflict)
	f.create("y")
	f.equal(refusal(f.Supersede(ctx, Supersession{"y", "x"})).Fields, map[string]any{"old_matches": []string{"proposals/curate/y.md"}, "new_matches": []string{conflicted, conflict}})

	f.save("proposals/curate/x.md", "---\nid: [x\n---")
	f.equal(refusal(f.ReadProposal(ctx, IDRequest{"x"})).Code, notebook.CodeParseError)
	f.equal(refusal(f.Supersede(ctx, Supersession{"y", "x"})).Fields["side"], "new")
}

func TestNamesThatDifferOnlyInCaseAreRefused(t *testing.T) {
	f := fresh(t, nil)
	f.create("tide")
	must(f.WriteExperiment(ctx, run("unfiled", "r", "")))
	for _, failure := range []*fault.Error{
		refusal(f.WriteProposal(ctx, proposal("Tide", ""))),
		refusal(f.WriteProposal(ctx, proposal("TIDE", "", "proposed_by", "research"))),
		refusal(f.WriteProposal(ctx, proposal("other", "", "proposed_by", "Curate"))),
		refusal(f.WriteExperiment(ctx, run("Tide", "r", ""))),
		refusal(f.WriteExperiment(ctx, run("Unfiled", "r", ""))),
	} {
		f.equal(failure.Code, notebook.CodeIDConflict)
	}
	f.do(os.Rename(f.full("proposals/curate/tide.md"), f.full("moving"))) // Wine ignores a rename that changes only the case
	f.do(os.Rename(f.full("moving"), f.full("proposals/curate/Tide.md")))
	f.equal(must(f.WriteProposal(ctx, update("tide", "Still one file"))).Path, "proposals/curate/Tide.md")
	f.equal(must(f.ListProposals(ctx, ProposalFilter{})).Count, 1)
}

func TestTitlesThatLookLikeSomethingElse(t *testing.T) {
	f := fresh(t, map[string]string{
		"proposals/a/date.md":  strings.Replace(typed("date", ""), "Typed", "2026-01-02", 1),
		"proposals/a/colon.md": strings.Replace(typed("colon", ""), "Typed", "Plan: B", 1),
	})
	rows := must(f.ListProposals(ctx, ProposalFilter{})).Proposals
	f.equal(strings.HasPrefix(rows[0].ParseError, "proposals/a/colon.md:3: mapping values"), true)
	f.equal([]any{rows[1].Title, rows[1].Valid, rows[1].Status}, "[2026-01-02 true proposed]")
}

func TestHistoryKeepsEveryVersion(t *testing.T) {
	f := fresh(t, nil)
	first := must(f.WriteProposal(ctx, proposal("a", "One")))
	f.save(first.Path, typed("a", "by: hand\n"))
	byHand := f.get("a").Revision
	f.equal(f.tools("a"), "[write_proposal hand_edit]")

	stale := update("a", "Two")
	stale.ExpectedRevision = first.Revision
	f.equal(refusal(f.WriteProposal(ctx, stale)).Fields["revision"], byHand)
	f.equal(refusal(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied", ExpectedRevision: first.Revision})).Code, notebook.CodeRevisionConflict)
	second := must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied", ExpectedRevision: byHand}))
	f.equal(f.get("a").Revision, second.Revision)
	must(f.WriteProposal(ctx, update("a", "One")))

	f.do(os.Remove(f.full(first.Path)))
	f.equal(f.tools("a"), "[write_proposal hand_edit update_proposal_status write_proposal]")
	h := must(f.History(ctx, HistoryRequest{"a", byHand}))
	f.equal([]any{*h.Text, *h.Versions[0].By, h.Versions[1].By == nil}, []any{typed("a", "by: hand\n"), "tester", true})
	f.equal(refusal(f.History(ctx, HistoryRequest{"a", "nonesuch"})).Code, notebook.CodeNotFound)
	f.equal(refusal(f.History(ctx, HistoryRequest{ID: "../../gaps"})).Code, notebook.CodeNotFound)
}

func TestAWriteThatChangesNothingIsRecordedOnce(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/curate/a.md": typed("a", "status: applied\n")})
	for range 2 {
		must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied"}))
	}
	f.do(os.Remove(f.full("proposals/curate/a.md")))
	f.equal(f.tools("a"), "[hand_edit update_proposal_status]")
}

func TestEvidenceGoesStaleWithTheBodyOnly(t *testing.T) {
	f := fresh(t, nil)
	f.create("a", "b")
	write := run("a", "r", "2026-03-01")
	write.Outcome, write.Metrics = "passed", jsjson.NewObject("score", must(jsjson.From(0.5)))
	must(f.WriteExperiment(ctx, write))
	must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "validated"}))
	must(f.Supersede(ctx, Supersession{"a", "b"}))
	got := must(f.ReadExperiment(ctx, ExperimentRequest{"a", "20260301"}))
	f.equal([]any{got.Outcome, notebook.Display(got.Metrics), got.Stale}, `[passed {"score":0.5} false]`)

	f.save("proposals/curate/a.md", f.text("proposals/curate/a.md")+"More.\n")
	must(f.WriteExperiment(ctx, run("a", "r", "2026-03-02")))
	d := must(f.ReadDossier(ctx, IDRequest{"a"}))
	f.equal([]any{d.Experiments[0].Stale, d.Experiments[1].Stale, d.Chain[0].ID, d.Chain[1].ID}, "[true false a b]")
	rows := must(f.ListExperiments(ctx, ExperimentFilter{})).Experiments
	f.equal([]any{*rows[0].Outcome, rows[0].Stale, rows[1].Stale}, "[passed true false]")
	f.equal(must(f.ListExperiments(ctx, ExperimentFilter{Paging: Paging{Since: "2026-03-02"}})).Count, 1)

	write.Outcome = "pass"
	f.equal(refusal(f.WriteExperiment(ctx, write)).Fields["field"], "outcome")
}

func TestRunsThatDifferOnlyInALargeIntegerAreNotARepeat(t *testing.T) {
	f := fresh(t, nil)
	record := func(metrics string) string {
		write := run("a", "r", "2026-03-01")
		write.Metrics = must(jsjson.Parse([]byte(metrics))).(*jsjson.Object)
		return refusal(f.WriteExperiment(ctx, write)).Code
	}
	f.equal(record(`{"seed": 9007199254740992, "score": 0.50}`), "")
	f.equal(record(`{"score": 5e-1, "seed": 9007199254740992}`), "")
	f.equal(record(`{"seed": 9007199254740993, "score": 0.50}`), notebook.CodeAlreadyExists)
}

func TestFilingNotesTheBodyThatTheRunBeganWith(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	f := fresh(t, nil)
	f.equal(refusal(BeginFiling(ctx, f.root, "a")).Code, notebook.CodeNotFound)
	f.create("a")
	filing := must(BeginFiling(ctx, f.root, "a"))
	defer filing.Close()
	must(f.WriteProposal(ctx, update("a", "Changed during the run")))
	interrupted, cancel := context.WithCancel(ctx)
	cancel()
	file := must(filing.File(interrupted, Run{By: "story run", Outcome: "failed", Metrics: map[string]float64{"calls": 3}}))
	got := must(f.ReadDossier(ctx, IDRequest{"a"})).Experiments[0]
	f.equal([]any{f.full(got.Path), got.Outcome, notebook.Display(got.Metrics), got.Stale}, []any{file, "failed", `{"calls":3}`, true})
}

func TestAResolvedGapKeepsWhatWasAddedByHand(t *testing.T) {
	f := fresh(t, map[string]string{"gaps.md": "- [`abcd`] Why?\r\n  - source: one\r\n  - note: ask the harbour \r\n  - source: two\r\n  - why:\r\n"})
	must(f.ResolveGap(ctx, Resolution{GapRef{"abcd"}, "Tides.\n", ""}))
	f.equal(*must(f.AddGap(ctx, GapRequest{Query: "Why?"})).PreviousAnswer, "Tides.\n\n- source: one\n- note: ask the harbour")
}

func TestAResolvedGapKeepsItsAnswer(t *testing.T) {
	f := fresh(t, nil)
	f.create("a")
	gap := GapRef{must(f.AddGap(ctx, GapRequest{Query: "Which datum?"})).GapID}
	f.equal(refusal(f.ResolveGap(ctx, Resolution{gap, "Chart datum", "ghost"})).Code, notebook.CodeNotFound)
	f.equal(refusal(f.ResolveGap(ctx, Resolution{gap, " ", ""})).Code, notebook.CodeMissingArgument)

	f.once("replace gaps.md", func() error { return fs.ErrClosed })
	f.equal(refusal(f.ResolveGap(ctx, Resolution{gap, "Lost?", ""})).Code, fault.Internal)
	f.equal(must(f.ListGaps(ctx, Paging{})).Count, 1)

	must(f.ResolveGap(ctx, Resolution{gap, "Lowest astronomical tide", "a"}))
	f.equal(refusal(f.ResolveGap(ctx, Resolution{gap, "Again", ""})).Code, notebook.CodeNotFound)
	hit := must(f.Search(ctx, SearchRequest{Query: "astronomical"})).Results[0]
	f.equal([]string{hit.Type, hit.ID, hit.Status}, []string{"gap", gap.GapID, index.GapResolved})
	f.equal(must(f.ReadDossier(ctx, IDRequest{"a"})).Gaps[0].Query, "Which datum?")
	again := must(f.AddGap(ctx, GapRequest{Query: "which  DATUM?"}))
	f.equal([]any{again.AlreadyPresent, *again.PreviousAnswer}, "[false Lowest astronomical tide]")
}
