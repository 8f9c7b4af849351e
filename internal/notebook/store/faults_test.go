package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/testkit"
)

// Each test here holds us to not having one of the original's faults, numbered as
// in docs/notebook/migrating.md. F1, F4 and F19 are tested in package server.

// together runs n calls at once and returns their error codes, counted.
func together(n int, call func(i int) *fault.Error) map[string]int {
	var group sync.WaitGroup
	failures := make([]*fault.Error, n)
	for i := range n {
		group.Go(func() { failures[i] = call(i) })
	}
	group.Wait()
	codes := map[string]int{}
	for _, failure := range failures {
		codes[failure.Code]++
	}
	return codes
}

func TestF2GapsAreNeverSeenShortOrErased(t *testing.T) {
	f := fresh(t, map[string]string{"gaps.md": "Prose\n"})
	reader := open(t, Options{Dir: f.root})
	for i := range 3 {
		f.reached = func(string) error { f.equal(must(reader.ListGaps(ctx, Paging{})).Count, i); return nil }
		must(f.AddGap(ctx, GapRequest{Query: fmt.Sprint("question ", i), Why: new("cut emoji \xed\xa0\xbe")}))
	}
	f.equal(must(reader.ListGaps(ctx, Paging{})).Count, 3)
}

func TestF3OddKeysHarmNoOtherProposal(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/a/odd.md": typed("odd", "content: x\nself: y\n2024: z\non: w\n")})
	f.create("plain")
	f.equal([]any{f.get("odd").Text("content"), f.get("odd").Text("2024"), must(f.ListProposals(ctx, ProposalFilter{})).Count}, "[x z 2]")
	f.equal(refusal(f.WriteProposal(ctx, proposal("new", "", "handler", "x"))).Code, notebook.CodeValidation)
}

func TestF5OneOfSimultaneousCreatesWins(t *testing.T) {
	f := fresh(t, nil)
	f.equal(together(6, func(i int) *fault.Error {
		return refusal(f.WriteProposal(ctx, proposal("same", "", "proposed_by", notebook.Systems[i])))
	}), map[string]int{"": 1, notebook.CodeIDConflict: 5})
}

func TestF6AnExperimentIsNeverOverwritten(t *testing.T) {
	f := open(t, Options{Index: index.Options{Now: func() time.Time { return time.Unix(1.8e9, 0) }}})
	f.equal(together(6, func(int) *fault.Error { return refusal(f.WriteExperiment(ctx, run("a", "same instant", ""))) }), map[string]int{"": 6})
	f.equal(must(f.ListExperiments(ctx, ExperimentFilter{})).Count, 6)

	first := must(f.WriteExperiment(ctx, run("b", "first", "2026-03-01T10:00:00Z")))
	f.equal(must(f.WriteExperiment(ctx, run("b", "first", "2026-03-01T11:00:00+01:00"))), first)
	f.equal(refusal(f.WriteExperiment(ctx, run("b", "second", "2026-03-01T10:00:00Z"))).Code, notebook.CodeAlreadyExists)
	f.do(os.Rename(f.full(first.Path), f.full("experiments/b/2026-03-01T10-00-00Z.md")))
	f.equal(refusal(f.WriteExperiment(ctx, run("b", "second", "2026-03-01T10:00:00Z"))).Code, notebook.CodeAlreadyExists)
	f.equal(must(f.ReadExperiment(ctx, ExperimentRequest{"b", "2026-03-01T10:00:00.5Z"})).Result, "first")
}

func TestF7AStatusChangeKeepsHandEditsModeAndLinks(t *testing.T) {
	before := strings.ReplaceAll("---\n# note\ntitle: no\nv: [1.10, 017, 1:30]\nid: a\nstatus: \"proposed\"\n---\nBody", "\n", "\r\n")
	f := fresh(t, map[string]string{"drafts/a.txt": before})
	f.do(os.Chmod(f.full("drafts/a.txt"), 0o600))
	f.symlink("../../drafts/a.txt", "proposals/curate/a.md")
	must(f.UpdateStatus(ctx, StatusUpdate{ID: "a", Status: "applied"}))
	f.equal(f.text("drafts/a.txt"), strings.Replace(before, "proposed", "applied", 1))
	f.equal([]any{f.isLink("proposals/curate/a.md"), f.get("a").Text("status")}, "[true applied]")
	if runtime.GOOS != "windows" {
		for _, file := range append(must(filepath.Glob(f.full(HistoryDir+"/proposals/a/*"))), f.full("drafts/a.txt")) {
			f.equal(must(os.Stat(file)).Mode(), fs.FileMode(0o600))
		}
	}
}

func TestF8AwkwardFilesAreReadOrExplained(t *testing.T) {
	f := fresh(t, map[string]string{
		"proposals/a/bom.md": "\ufeff" + typed("bom", ""), "proposals/a/x.md": typed("42", ""), "proposals/a/017.md": typed("017", ""),
		"proposals/a/broken.md": "---\nid: broken\n\ttitle: x\n---", "gaps.md": "\ufeff- [`abcd`] First \xff\n",
	})
	f.equal([]string{f.get("bom").Body, f.get("42").Path, f.get("017").Path}, "[Body proposals/a/x.md proposals/a/017.md]")
	f.equal(must(f.ListGaps(ctx, Paging{})).Gaps[0].Query, "First \ufffd")
	f.equal(refusal(f.AddGap(ctx, GapRequest{Query: "Second"})).Code, notebook.CodeParseError)
	f.equal(f.text("gaps.md"), "\ufeff- [`abcd`] First \xff\n")
	failure := refusal(f.ReadProposal(ctx, IDRequest{"broken"}))
	f.equal([]any{failure.Code, failure.Fields["path"], failure.Fields["line"] != nil}, "[parse_error proposals/a/broken.md true]")
}

func TestF9AnUpdateLosesNothingAndCanMoveItsFile(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/curate/b.md": typed("not-b", "")})
	first := must(f.WriteProposal(ctx, proposal("a", "The old text")))
	moved := must(f.WriteProposal(ctx, update("a", "", "proposal_kind", "schema_drift")))
	f.equal([]any{moved.MovedFrom, f.get("a").Path, f.missing(first.Path)}, []any{first.Path, "proposals/schema/a.md", true})
	f.equal(strings.HasSuffix(*must(f.History(ctx, HistoryRequest{"a", first.Revision})).Text, "The old text\n"), true)

	f.equal(refusal(f.WriteProposal(ctx, update("b", ""))).Code, notebook.CodeIDConflict)
	f.equal(f.text("proposals/curate/b.md"), typed("not-b", ""))
}

func TestF10SupersessionsFormNoCycleAndLeaveNoLooseEnd(t *testing.T) {
	f := fresh(t, nil)
	f.create("a", "b", "c", "d")
	for _, pair := range []Supersession{{"a", "b"}, {"b", "c"}, {"b", "c"}} {
		must(f.Supersede(ctx, pair))
	}
	f.equal(refusal(f.Supersede(ctx, Supersession{"c", "a"})).Code, notebook.CodeCycle)
	f.equal(refusal(f.Supersede(ctx, Supersession{"b", "a"})).Code, notebook.CodeCycle)
	f.equal(must(f.Supersede(ctx, Supersession{"b", "d"})).Unlinked, "[c]")
	f.equal(must(f.Supersede(ctx, Supersession{"c", "b"})).Unlinked, "[a]")
	f.equal(f.links("a", "b", "c", "d"), "[> c>d >b b>]")
}

func TestF11CollidingGapsAreBothKept(t *testing.T) {
	f := fresh(t, nil)
	first, second := must(f.AddGap(ctx, GapRequest{Query: "question 8591"})), must(f.AddGap(ctx, GapRequest{Query: "question 9114"}))
	f.equal([]any{first.GapID, second.GapID[:8], len(second.GapID), second.AlreadyPresent}, "[310decff 310decff 16 false]")
	must(f.ResolveGap(ctx, Resolution{GapRef{first.GapID}, "Only the first's", ""}))
	f.equal(must(f.AddGap(ctx, GapRequest{Query: "Question 9114"})), GapAdded{GapID: second.GapID, Position: 1, AlreadyPresent: true})
}

func TestF12EveryValidIDAndNoOtherCanBeWritten(t *testing.T) {
	f := fresh(t, nil)
	for _, id := range []string{"a\n", strings.Repeat("a", 255), "NUL"} {
		f.equal(refusal(f.WriteProposal(ctx, proposal(id, ""))).Code, notebook.CodeValidation)
	}
	for _, id := range []string{strings.Repeat("a", 252), strings.Repeat("a", 253), strings.Repeat("a", 254), "com0"} {
		f.create(id)
		must(f.WriteExperiment(ctx, run(id, "r", "")))
		f.equal(len(must(f.ReadDossier(ctx, IDRequest{id})).Experiments), 1)
	}
}

func TestF13DigitsAreNotTakenFor1970(t *testing.T) {
	f := fresh(t, nil)
	f.equal(refusal(f.WriteExperiment(ctx, run("a", "r", "2026"))).Code, notebook.CodeValidation)
	for text, want := range map[string]string{"20260301": "2026-03-01T00:00:00+00:00", "0999-01-01": "0999-01-01T00:00:00+00:00"} {
		must(f.WriteExperiment(ctx, run("a", "r", text)))
		f.equal(must(f.ReadExperiment(ctx, ExperimentRequest{"a", text})).RunTimestamp, want)
	}
}

func TestF14ALeadingCodeBlockKeepsItsIndentation(t *testing.T) {
	f := fresh(t, nil)
	must(f.WriteProposal(ctx, proposal("a", "\n    code\n    more\n")))
	f.equal(f.get("a").Body, "    code\n    more")
}

func TestF15EveryValueIsJSON(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/a/a.md": typed("a", "v: {n: .nan, 2026-01-02: x}\n")})
	f.equal(f.get("a").Text("v"), `{"n":".nan","2026-01-02":"x"}`)
}

func TestF16FiltersAreExactAndMistakesAreNamed(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/a/broken.md": "no fence", "proposals/a/odd.md": typed("odd", "status: parked\n"), "proposals/a/ok.md": typed("ok", "")})
	f.equal(must(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{Status: "proposed"}})).Count, 1)
	f.equal(must(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{Status: "parked"}})).Count, 1)
	f.equal(must(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{Status: "parked", System: "curate"}})).Count, 0)
	f.equal(strings.HasSuffix(refusal(f.ListProposals(ctx,
		ProposalFilter{ProposalSelection: ProposalSelection{Status: "propsed"}})).Message, `did you mean "proposed"?`), true)
	f.equal(refusal(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{Kind: "orphans"}})).Fields["field"], "kind")
	f.equal(strings.HasSuffix(must(f.ListProposals(ctx, ProposalFilter{ProposalSelection: ProposalSelection{System: "reserch"}})).Note,
		`did you mean "research"?`), true)
	f.equal(strings.HasPrefix(must(f.ListProposals(ctx, ProposalFilter{})).Proposals[0].ParseError, "proposals/a/broken.md:1: "), true)
}

func TestF17NoLinkLeadsAWriteOutOfTheFolder(t *testing.T) {
	for _, link := range []string{"proposals", "proposals/curate", "experiments", "experiments/a", ownDir, workDir, HistoryDir, lockFile, "gaps.md", "proposals/x/x.md"} {
		outside := testkit.Write(t, t.TempDir(), map[string]string{"x.txt": typed("x", "")})
		f, target := fresh(t, nil), outside
		if strings.HasSuffix(link, ".md") || link == lockFile {
			target = filepath.Join(outside, "x.txt")
		}
		f.symlink(target, link)
		codes := fmt.Sprint(
			refusal(f.WriteProposal(ctx, proposal("a", ""))).Code, refusal(f.WriteExperiment(ctx, run("a", "r", ""))).Code,
			refusal(f.AddGap(ctx, GapRequest{Query: "q"})).Code, refusal(f.UpdateStatus(ctx, StatusUpdate{ID: "x", Status: "applied"})).Code,
		)
		if !strings.Contains(codes, notebook.CodeUnsafePath) || len(must(os.ReadDir(outside))) != 1 || testkit.Read(t, outside, "x.txt") != typed("x", "") {
			t.Errorf("with %s a link, the errors were %q and the outside folder holds %v", link, codes, must(os.ReadDir(outside)))
		}
	}
}

func TestF17AKilledWriterLeavesNothingBehindForLong(t *testing.T) {
	const staged = workDir + "/.ethogram-123.tmp"
	f := fresh(t, map[string]string{staged: "half"})
	f.once("replace", func() error { f.equal(len(must(os.ReadDir(f.full("proposals/curate")))), 0); return nil })
	f.create("a")
	f.equal(f.missing(staged), true)
}

func TestF18CallsParseOnlyWhatChangedAndListsArePaged(t *testing.T) {
	order := []string{"proposals/cu/X1.md", "proposals/cu/x-1.md", "proposals/cu/x.md", "proposals/cu-b/z.md", "proposals/top.md"}
	f := fresh(t, nil)
	for _, file := range order {
		f.save(file, typed(notebook.Stem(file), ""))
	}
	var listed []string
	for filter := (ProposalFilter{Paging: Paging{Limit: 2}}); ; {
		page := must(f.ListProposals(ctx, filter))
		for _, row := range page.Proposals {
			listed = append(listed, row.Path)
		}
		if filter.Cursor = page.NextCursor; !page.Truncated {
			break
		}
	}
	f.equal(listed, order)
	f.get("x")
	f.equal(f.index.Parsed(), len(order))
	f.save(order[0], typed("renamed", ""))
	f.get("renamed")
	f.equal(f.index.Parsed(), len(order)+1)
}
