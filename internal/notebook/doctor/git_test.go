package doctor

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/testkit"
)

func (f fixture) git(commands ...string) {
	f.t.Helper()
	_, err := exec.LookPath("git")
	testkit.Need(f.t, "git", err)
	for _, command := range commands {
		cmd := exec.Command("git", strings.Fields("-c user.name=t -c user.email=t@example.com "+command)...)
		cmd.Dir, cmd.Env = f.Dir(), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			f.t.Fatalf("git %s: %v\n%s", command, err, out)
		}
	}
}

func TestACloneThatConvertsLineEndsIsHealthy(t *testing.T) {
	for _, attributes := range []bool{true, false} { // earlier releases wrote none
		f := fresh(t, nil)
		f.create("a")
		f.record("a", "two\nlines")
		must(f.ResolveGap(ctx, store.Resolution{GapRef: store.GapRef{GapID: must(f.AddGap(ctx, store.GapRequest{Query: "q"})).GapID},
			Answer: "a"}))
		if !attributes {
			f.do(os.Remove(f.full(".ethogram/.gitattributes")))
		}
		clone := fresh(t, nil)
		f.git("init -q", "add .", "commit -qm first")
		clone.git("clone -q -c core.autocrlf=true " + f.Dir() + " .")

		f.equal(strings.Contains(clone.text("proposals/curate/a.md"), "\r\n"), true)
		clone.wantFindings()
		revision := must(clone.ReadProposal(ctx, store.IDRequest{ID: "a"})).Revision
		f.equal(len(must(clone.History(ctx, store.HistoryRequest{ID: "a", Revision: revision})).Versions), 1)
		must(clone.UpdateStatus(ctx, store.StatusUpdate{ID: "a", Status: "applied"}))
		f.equal(len(must(clone.History(ctx, store.HistoryRequest{ID: "a"})).Versions), 2)
	}
}

func TestBranchesThatEachAddGapsMergeWhole(t *testing.T) {
	f := fresh(t, nil)
	must(f.Bootstrap(ctx))
	ask := func(questions ...string) {
		for _, question := range questions {
			must(f.AddGap(ctx, store.GapRequest{Query: question, Why: new("the same"), Source: new("the same")}))
		}
		f.git("add .", "commit -qm gaps")
	}
	f.git("init -q -b main")
	ask("first")
	f.git("checkout -qb side")
	ask("theirs", "theirs too")
	f.git("checkout -q main")
	ask("ours", "ours too")
	f.git("merge -q --no-edit side")

	gaps := must(f.OpenGaps(ctx))
	f.equal(len(gaps), 5)
	for _, gap := range gaps {
		f.equal(strings.Count(gap.Entry(), "\n"), 4)
	}
	f.wantFindings()
}

func TestDoctorFindsUnfinishedMergesAndWorkThatCannotStart(t *testing.T) {
	const conflict = "<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> side\n"
	fresh(t, map[string]string{"proposals/x/a.md": typed("a", "") + conflict}).wantFindings("warn merges proposals/x/a.md:9: a conflict")
	fresh(t, map[string]string{
		"gaps.md": "Title\n=======\n" + conflict, "claims/gone.md": "---\n{proposal_id: gone, owner: x, expires_at: soon}\n---",
		"retractions/a/x.md": "---\nretracted_at: now\n---",
		"proposals/x/a.md":   typed("a", "depends_on: [b, ghost]\npriority: asap\n"), "proposals/x/b.md": typed("b", "depends_on: a\n"),
	}).wantFindings(
		"fail files claims/gone.md:2: expires_at", "fail merges gaps.md:3: a conflict",
		"warn links retractions/a/x.md: there is no run", "warn links claims/gone.md: proposal_id",
		"warn work proposals/x/a.md: priority", "warn work proposals/x/b.md: depends_on: a in turn",
		"warn work proposals/x/a.md: depends_on: no proposal",
	)
}

func TestANoteARetractionAndAClaimAreNoFindings(t *testing.T) {
	f := fresh(t, nil)
	f.create("a")
	run := f.record("a", "fine")
	f.save(run.Path, f.text(run.Path)+"\nThe room was hot.\n\n---\n\nresult: not frontmatter\n")
	which := store.ExperimentRequest{ProposalID: "a", RunTimestamp: run.RunTimestamp}
	must(f.Retract(ctx, store.RetractRequest{ExperimentRequest: which, Reason: "Too hot"}))
	must(f.Claim(ctx, store.ClaimRequest{ID: "a", Owner: "x"}))
	f.wantFindings()
}
