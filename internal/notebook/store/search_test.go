package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/testkit"
)

const template = "## Observation\n\n%s\n\n## Hypothesis\n\nThe validation loss will improve over the baseline."

var ideas = [][3]string{
	{"p1", "Learning rate warmup for 500 steps", "Early updates diverge."},
	{"p2", "Drop-out of 0.2 in attention layers", "The model overfits after the third epoch."},
	{"p3", "Clip gradients at norm 1", "Rare batches cause spikes."},
	{"p4", "Weight decay regularization", "Norms grow without bound."},
	{"p5", "Deduplicate the corpus", "Has anyone noticed repeated documents? We tried hashing."},
	{"p6", "调整用户反馈的权重", ""},
}

func withIdeas(t *testing.T) fixture {
	f := fresh(t, nil)
	for _, idea := range ideas {
		f.equal(must(f.WriteProposal(ctx,
			proposal(idea[0], fmt.Sprintf(template, idea[2]), "title", idea[1], "status", "rejected"))).Similar, "[]")
	}
	return f
}

func TestAQuestionFindsWhatHasSomeOfItsWords(t *testing.T) {
	f := withIdeas(t)
	for n := range 30 {
		f.save(runFile("p1", n), "---\nresult: warmup ran\n---")
	}
	for query, want := range map[string]string{
		"has anyone tried warmup?": "p1", "what about a warm up phase": "p1", "did dropout help": "p2", "gradient clipping threshold": "p3",
		"should we regularize more": "p4", "something to stop overfitting": "p2", "有人试过用户反馈吗": "p6",
	} {
		found := must(f.Search(ctx, SearchRequest{Query: query}))
		if found.Count != 0 || len(found.Near) == 0 || len(found.Near) > 2 || found.Near[0].ID != want ||
			found.Near[0].Type != index.TypeProposal {
			t.Errorf("%q finds %+v, want %s first", query, found, want)
		}
	}
	f.equal(must(f.Search(ctx, SearchRequest{Query: "warmup"})).Near == nil, true)
	f.equal(must(f.Search(ctx, SearchRequest{Query: "has anyone tried juggling?"})).Near, "[]")
	f.equal(must(f.Search(ctx, SearchRequest{Query: "tried warmup", Type: index.TypeGap})).Near, "[]")
}

func TestAWriteNamesSimilarProposalsAndStillWrites(t *testing.T) {
	f := withIdeas(t)
	for n := range 210 { // they make the word a common one
		f.save(runFile("p1", n), "---\nresult: warmup ran\n---")
	}
	similar := func(title, body string) (found []string) {
		for _, s := range must(f.WriteProposal(ctx, proposal("new", body, "title", title))).Similar {
			found = append(found, s.ID+" "+s.Status)
		}
		f.do(os.Remove(f.full(f.get("new").Path)))
		return found
	}
	f.equal(similar(ideas[2][1], fmt.Sprintf(template, ideas[2][2])), "[p3 rejected]")
	f.equal(similar("Warm up the learning rate", fmt.Sprintf(template, "Training is unstable at first.")), "[p1 rejected]")
	f.equal(similar("Try gradient clipping", ""), "[p3 rejected]")
	f.equal(similar("Use a larger tokenizer", fmt.Sprintf(template, "Words are split too finely.")), "[]")
	f.equal(similar(`"AND" (*) title:`, ""), "[]")
}

func TestARemovedSecretLeavesTheIndexToo(t *testing.T) {
	const secret = "zq7hunter2xk"
	cache := t.TempDir()
	options := Options{Dir: t.TempDir(), Index: index.Options{CacheDir: cache}}
	f, other := open(t, options), open(t, options)
	holders := func() (files []string) {
		for _, file := range must(filepath.Glob(filepath.Join(cache, "*"))) {
			if bytes.Contains(must(os.ReadFile(file)), []byte(secret[:8])) {
				files = append(files, filepath.Base(file))
			}
		}
		return files
	}
	must(f.WriteProposal(ctx, proposal("a", strings.Repeat("Filler ", 3000)+secret)))
	experiment := must(f.WriteExperiment(ctx, run("a", secret, "")))
	gap := must(f.AddGap(ctx, GapRequest{Query: secret}))
	f.create("b", "c", "d", "e")
	f.equal([]any{must(other.Search(ctx, SearchRequest{Query: secret})).Count, len(holders()) > 0}, "[3 true]")

	must(f.WriteProposal(ctx, update("a", "Nothing to see")))
	must(f.RemoveGap(ctx, GapRef{gap.GapID}))
	f.do(os.Remove(f.full(experiment.Path)))
	f.equal([]any{must(f.Search(ctx, SearchRequest{Query: secret})).Count, holders()}, "[0 []]")

	current := filepath.Base(must(filepath.Glob(filepath.Join(cache, "*.db")))[0])
	testkit.Write(t, cache, map[string]string{strings.Split(current, ".")[0] + ".v1.db": secret})
	open(t, options).get("a")
	f.equal(holders(), "[]")
}

// essay is a long text about one subject, which also has every word of the ideas' titles and of a question, once.
func essay(subject string) string {
	var text strings.Builder
	for n := range 3 * 30 {
		fmt.Fprintf(&text, "%s%d ", subject, n%30)
	}
	return fmt.Sprint(&text, ideas, " Has anyone tried it?")
}

func TestALongTextIsNotMistakenForOneThatItMentions(t *testing.T) {
	f := withIdeas(t)
	write := func(id, title, body string) string {
		var found []any
		for _, s := range must(f.WriteProposal(ctx, proposal(id, body, "title", title))).Similar {
			found = append(found, s.ID, s.Similarity)
		}
		return fmt.Sprint(found)
	}
	f.equal(write("tides", "Tides", essay("tide")), "[]")
	f.equal(write("moss", "Moss", essay("moss")), "[]")
	f.equal(write("twin", ideas[2][1], fmt.Sprintf(template, ideas[2][2])), "[p3 1]")
	f.equal(write("renamed", "Something new", essay("moss")), "[moss 0.9]")

	found := must(f.Search(ctx, SearchRequest{Query: "has anyone tried warmup?"}))
	f.equal([]any{found.Count, len(found.Near), found.Near[0].ID}, "[3 1 p1]")
	f.equal(must(f.Search(ctx, SearchRequest{Query: "the warmup"})).Near == nil, true)
}
