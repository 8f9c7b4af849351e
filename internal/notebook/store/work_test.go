package store

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

func TestALeaseIsTakenRenewedLostAndReleased(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	f := open(t, Options{Index: index.Options{Now: func() time.Time { return now }}})
	f.create("a")
	revision := f.get("a").Revision
	claim := func(owner, action string) (Claimed, error) { return f.Claim(ctx, ClaimRequest{"a", owner, action, 60}) }

	f.equal(refusal(f.Claim(ctx, ClaimRequest{ID: "ghost", Owner: "x"})).Code, notebook.CodeNotFound)
	f.equal(refusal(claim("x", ClaimRenew)).Code, notebook.CodeNotClaimed)
	taken := must(claim("x", ""))
	f.equal([]any{taken.ExpiresAt, taken.Status}, "[2026-03-01T10:01:00+00:00 proposed]")
	for _, action := range []string{ClaimTake, ClaimRenew, ClaimRelease} {
		failure := refusal(claim("y", action))
		f.equal([]any{failure.Code, failure.Fields["owner"]}, "[already_claimed x]")
	}
	f.equal(f.get("a").Revision, revision)
	must(f.WriteProposal(ctx, update("a", "A claim stops no write, and no write ends it")))

	now = now.Add(59 * time.Second)
	must(claim("x", ClaimRenew))
	f.equal(*f.get("a").Claim, "{x 2026-03-01T10:00:00+00:00 2026-03-01T10:01:59+00:00}")
	now = now.Add(time.Minute)
	f.equal(f.get("a").Claim == nil, true)
	f.equal(must(claim("y", ClaimTake)).PreviousOwner, "x")
	f.equal(refusal(claim("x", ClaimRenew)).Code, notebook.CodeClaimed)

	f.do(os.Remove(f.full(f.get("a").Path)))
	f.equal([]any{must(claim("y", ClaimRelease)).Claimed, f.missing(notebook.ClaimPath("a"))}, "[false true]")
}

func TestAClaimNeverWritesOverAPersonsFile(t *testing.T) {
	f := fresh(t, nil)
	f.create("a")
	for _, text := range []string{
		"Mine\n", "---\ntitle: Mine\n---\n", "---\nowner: x\n---\n",
		"---\nproposal_id: a\nowner: x\n---\nMine\n", "---\nproposal_id: a\nevidence: mine\n---\n",
	} {
		f.save(notebook.ClaimPath("a"), text)
		for _, action := range []string{ClaimTake, ClaimRenew, ClaimRelease} {
			f.equal(refusal(f.Claim(ctx, ClaimRequest{"a", "x", action, 60})).Code, notebook.CodeParseError)
			f.equal(f.text(notebook.ClaimPath("a")), text)
		}
	}
}

func TestReadyWorkComesByPriority(t *testing.T) {
	f := fresh(t, nil)
	for id, more := range map[string]string{
		"plain": "", "urgent": "priority: 0\ntags: [gpu]\n", "later": "priority: P10\n", "soon": "priority: 2\ndepends_on: [done, old]\n",
		"done": "status: rejected\n", "waits": "priority: 1\ndepends_on: [done, plain]\ntags: gpu\n", "lost": "depends_on: ghost\n",
		"old": "superseded_by: plain\n",
	} {
		f.save("proposals/a/"+id+".md", typed(id, more))
	}
	f.save("proposals/a/plain (copy).md", typed("plain", ""))
	ids := func(filter ProposalFilter) (ids []any, cursor string) {
		list := must(f.ListProposals(ctx, filter))
		for _, row := range list.Proposals {
			ids = append(ids, row.ID)
		}
		return ids, list.NextCursor
	}
	first, cursor := ids(ProposalFilter{Ready: true, Paging: Paging{Limit: 2}})
	must(f.Claim(ctx, ClaimRequest{ID: "urgent", Owner: "x"}))
	rest, _ := ids(ProposalFilter{Ready: true, Paging: Paging{Cursor: cursor}})
	f.equal([]any{first, rest}, "[[urgent soon] [later plain]]")

	must(f.UpdateStatus(ctx, StatusUpdate{ID: "plain", Status: "validated"}))
	gpu := ProposalFilter{ProposalSelection: ProposalSelection{Tag: "gpu"}}
	f.equal(must(f.ListProposals(ctx, gpu)).Proposals[0].Claim.Owner, "x")
	gpu.Ready = true
	ready, _ := ids(gpu)
	f.equal(ready, "[waits]")
}

// The model is a set of lines of succession: each proposal has one successor at most, and one predecessor.
func TestSupersessionsFollowAModel(t *testing.T) {
	ids := []string{"a", "b", "c", "d"}
	seeded.Check(t, 4, func(r *rapid.T) {
		f, next := fresh(t, nil), map[string]string{}
		for _, id := range ids {
			f.save("proposals/x/"+id+".md", typed(id, ""))
		}
		previous := func(id string) string {
			if i := slices.IndexFunc(ids, func(other string) bool { return next[other] == id }); i >= 0 {
				return ids[i]
			}
			return ""
		}
		steps := []Supersession{{"a", "b"}, {"b", "c"}, {"a", "c"}}
		for range 10 {
			pair := rapid.Permutation(ids).Draw(r, "pair")
			steps = append(steps, Supersession{pair[0], pair[1]})
		}
		for _, step := range steps {
			cycle := false
			for id := step.NewID; id != ""; id = next[id] {
				cycle = cycle || id == step.OldID
			}
			// A writer that dies after its first file must leave the same links.
			dies := !cycle && next[step.OldID] != step.NewID && rapid.Bool().Draw(r, "dies")
			if dies {
				f.once("replace proposals/x/"+step.NewID, func() error { return fs.ErrClosed })
			}
			result, err := f.Supersede(ctx, step)
			if (refusal(result, err).Code == notebook.CodeCycle) != cycle || (err != nil) != (cycle || dies) {
				r.Fatalf("%v gives %v", step, err)
			}
			if !cycle {
				unlinked := slices.DeleteFunc(slices.Compact([]string{next[step.OldID], previous(step.NewID)}), func(id string) bool {
					return id == "" || id == step.OldID || id == step.NewID
				})
				if !dies && !slices.Equal(result.Unlinked, unlinked) {
					r.Fatalf("%v unlinks %v, want %v", step, result.Unlinked, unlinked)
				}
				delete(next, previous(step.NewID))
				next[step.OldID] = step.NewID
			}
			for i, id := range slices.Repeat(ids, 2) {
				if i == len(ids) {
					must(f.RemoveGap(ctx, GapRef{"none"})) // any write puts the links in their files
				}
				if got, want := f.links(id)[0], fmt.Sprint(previous(id), ">", next[id]); got != want {
					r.Fatalf("after %v, %s has the links %s, want %s", step, id, got, want)
				}
			}
		}
		f.Close()
	})
}
