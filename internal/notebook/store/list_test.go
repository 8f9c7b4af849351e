package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
)

func TestSearchTakesPlainText(t *testing.T) {
	f := fresh(t, nil)
	for id, body := range map[string]string{
		"quote": "Agents don't retry.", "slash": "An a/b test, and a c-d one.", "apart": "b then a; don and t", "accent": "Le café de Zürich, Straße 🐝",
		"chinese": "我们的用户很满意", "swapped": "户用", "stem": strings.Repeat("Padding words here. ", 30) + "The swarms were counted. " + strings.Repeat("More. ", 60),
	} {
		must(f.WriteProposal(ctx, proposal(id, body)))
	}
	must(f.WriteProposal(ctx, proposal("titled", "", "title", "Swarm season", "status", "applied")))
	must(f.WriteExperiment(ctx, run("quote", "no swarm seen", "2026-03-01")))
	must(f.AddGap(ctx, GapRequest{Query: "Where do they go?", Why: new("a swarm was lost")}))
	found := func(req SearchRequest) (ids []string) {
		for _, hit := range must(f.Search(ctx, req)).Results {
			ids = append(ids, hit.ID)
		}
		return ids
	}
	for query, want := range map[string]string{
		"don't": "[quote]", "don’t": "[quote]", "a/b": "[slash]", "c-d": "[slash]", `"agents retry`: "[quote]", `"agents retry"`: "[]", "用户": "[chinese]",
		"CAFE zurich strasse": "[accent]", "cafe\u0301": "[accent]", "🐝": "[accent]", "swarm counting": "[stem]",
		`" * ( ^ :`: "[]", "title:x OR NEAR(a b) NOT": "[]", "'; DROP TABLE files; --": "[]", "a\x00b": "[slash]",
	} {
		if got := fmt.Sprint(found(SearchRequest{Query: query})); got != want {
			t.Errorf("%q finds %s, want %s", query, got, want)
		}
	}
	all := found(SearchRequest{Query: "swarms"})
	f.equal([]any{len(all), all[0]}, "[4 titled]")
	first := must(f.Search(ctx, SearchRequest{Query: "swarms", Limit: 3}))
	f.equal(found(SearchRequest{Query: "swarms", Cursor: first.NextCursor}), all[3:])
	f.equal(found(SearchRequest{Query: "swarm", Status: "applied"}), "[titled]")
	f.equal(must(f.Search(ctx, SearchRequest{Query: "swarm", Type: "experiment"})).Results[0].RunTimestamp, "2026-03-01T00:00:00+00:00")
	if snippet := must(f.Search(ctx, SearchRequest{Query: "count"})).Results[0].Snippet; !strings.Contains(snippet, "were counted") || len(snippet) > 230 {
		t.Errorf("snippet = %q", snippet)
	}
	f.equal(refusal(f.Search(ctx, SearchRequest{Query: " "})).Code, notebook.CodeMissingArgument)
	f.equal(refusal(f.Search(ctx, SearchRequest{Query: "a", Type: "gaps"})).Code, notebook.CodeInvalidValue)
	f.equal(refusal(f.Search(ctx, SearchRequest{Query: strings.Repeat("a ", maxQueryBytes)})).Code, notebook.CodeTooLarge)
	f.equal(refusal(f.ListGaps(ctx, Paging{Cursor: first.NextCursor})).Fields["field"], "cursor")
}

func TestGapsCanBeWorkedThroughPageByPage(t *testing.T) {
	f := fresh(t, map[string]string{"gaps.md": "- [`aaaa`] 1\n  - created_at: 2020-01-01\n- [`bbbb`] 2\n- [`cccc`] 3\n  - created_at: 2026-01-01\n"})
	f.equal(must(f.ListGaps(ctx, Paging{Since: "2025-01-01"})).Count, 1)
	page := must(f.ListGaps(ctx, Paging{Limit: 2}))
	for _, gap := range page.Gaps {
		must(f.RemoveGap(ctx, GapRef{gap.ID}))
	}
	rest := must(f.ListGaps(ctx, Paging{Cursor: page.NextCursor}))
	f.equal([]any{rest.Gaps[0].ID, rest.Truncated}, "[cccc false]")
}

func TestSinceMeansWhenAProposalsFileChanged(t *testing.T) {
	f := fresh(t, nil)
	f.create("old", "new")
	then := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	f.do(os.Chtimes(f.full("proposals/curate/old.md"), then, then))
	f.equal(f.get("old").UpdatedAt, "2001-02-03T04:05:06+00:00")
	f.equal(must(f.ListProposals(ctx, ProposalFilter{Paging: Paging{Since: "2001-02-03T04:05:06Z"}})).Count, 2)
	f.equal(must(f.ListProposals(ctx, ProposalFilter{Paging: Paging{Since: "2001-02-04"}})).Count, 1)
	f.equal(refusal(f.ListProposals(ctx, ProposalFilter{Paging: Paging{Since: "lately"}})).Fields["field"], "since")
}

func TestAPageEndsAtItsSizeLimit(t *testing.T) {
	p := must(newPager("list", Paging{}))
	row := strings.Repeat("x", 1<<20)
	for i := 0; p.admit(row, fmt.Sprint(i)); i++ {
		if i > 3 {
			t.Fatal("the page has passed 4 MiB")
		}
	}
	if next := must(newPager("list", Paging{Cursor: p.NextCursor})); !p.Truncated || p.Count != 3 || next.after != "2" {
		t.Errorf("page = %+v, going on after %q", p.Portion, next.after)
	}
}

func TestAnOversizedFileAffectsOnlyItself(t *testing.T) {
	f := fresh(t, map[string]string{"proposals/a/big.md": typed("big", "") + strings.Repeat("x", notebook.MaxFileBytes)})
	f.create("small")
	f.equal(refusal(f.ReadProposal(ctx, IDRequest{"big"})).Message, "proposals/a/big.md: larger than the limit of 4 MiB")
	f.equal(refusal(f.AddGap(ctx, GapRequest{Query: strings.Repeat("x", notebook.MaxWriteBytes)})).Code, notebook.CodeTooLarge)
}

func TestAPageIsMeasuredAsItIsSent(t *testing.T) {
	p := &pager{}
	row := strings.Repeat("<", maxListBytes/10)
	if !p.admit(row, "") || p.admit(row, "") {
		t.Errorf("%d rows fit, want 1", p.Count)
	}
}

func TestAChainCarriesOnlyTheStartOfEachTitle(t *testing.T) {
	f := fresh(t, nil)
	must(f.WriteProposal(ctx, proposal("a", "", "title", strings.Repeat("t", 10*maxChainText))))
	f.equal(len(must(f.ReadDossier(ctx, IDRequest{"a"})).Chain[0].Title) < 2*maxChainText, true)
}
