package index

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ethogram/ethogram/internal/notebook"
)

const (
	// So many words of a title and of a body are looked up.
	titleTerms, bodyTerms = 12, 24
	// A word that more records have than this says little, and following it would cost more as the notebook grows.
	commonWord = 200
	// A word of the title weighs as much as this many of the body.
	titleTermWeight = 3
	// titleShare is the most that a proposal can score by the title's words alone.
	titleShare = 0.8
	minScore   = 0.35
)

// A Similar is a proposal that resembles another.
type Similar struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status string `json:"status"`
	Path   string `json:"path"`
	// Similarity is the share of the other's words that it has, from 0 to 1. Rare words and those of the title count most.
	Similarity float64 `json:"similarity"`
}

// A likeness adds up the weights of the words that a proposal has.
type likeness struct{ title, body float64 }

// Similar returns up to limit other proposals that have much of a proposal's title and body, the most alike first.
func (v *View) Similar(ctx context.Context, id, title, body string, limit int) ([]Similar, error) {
	if err := v.checkNames(ctx, notebook.ProposalsDir); err != nil {
		return nil, err
	}
	var others float64
	count := "SELECT count(*) FROM (SELECT 1 FROM files WHERE top = ? LIMIT ? + 0)"
	if err := v.db.each(ctx, count, []any{notebook.ProposalsDir, commonWord}, []any{&others}, nil); err != nil {
		return nil, err
	}
	var whole likeness
	found := map[string]likeness{}
	inTitle := len(terms(title, titleTerms))
	for i, t := range slices.Concat(terms(title, titleTerms), terms(body, bodyTerms)) {
		paths, common, err := v.holders(ctx, t.expression(), id)
		if err == nil && common && i < inTitle {
			paths, common, err = v.holders(ctx, "title: "+t.expression(), id) // runs have no title, and may be what made it common
		}
		if err != nil {
			return nil, err
		}
		weight := math.Log1p(others / float64(max(len(paths), 1)))
		if common {
			weight, paths = math.Ln2, nil
		}
		add := func(l likeness) likeness {
			if i < inTitle {
				return likeness{l.title + weight*titleTermWeight, l.body}
			}
			return likeness{l.title, l.body + weight}
		}
		whole = add(whole)
		for _, file := range paths {
			found[file] = add(found[file])
		}
	}
	// The same title is found even if all its words are common.
	if all := phrases(excerpt(title, 0)); inTitle > 0 && len(all) > 0 {
		paths, _, err := v.holders(ctx, "title: ("+matchExpression(all)+")", id)
		if err != nil {
			return nil, err
		}
		for _, file := range paths {
			found[file] = likeness{whole.title, found[file].body}
		}
	}
	return v.mostAlike(ctx, found, whole, limit)
}

// holders returns the proposals, other than id, among the newest records that match, and whether there are more records.
func (v *View) holders(ctx context.Context, expression, id string) (paths []string, common bool, err error) {
	var key []byte
	var other bool
	records := 0
	err = v.db.each(ctx, `SELECT key, type = ?1 AND entries.id != ?2
		FROM (SELECT rowid AS entry FROM words WHERE words MATCH ?3 ORDER BY rowid DESC LIMIT ?4 + 1)
		CROSS JOIN entries USING (entry) CROSS JOIN files USING (file)`,
		[]any{TypeProposal, id, expression, commonWord}, []any{&key, &other}, func() error {
			if records++; other {
				paths = append(paths, pathOf(key))
			}
			return nil
		})
	return paths, records > commonWord, err
}

func (v *View) mostAlike(ctx context.Context, found map[string]likeness, whole likeness, limit int) ([]Similar, error) {
	var candidates []Similar
	for file, l := range found {
		score := (l.title + l.body) / (whole.title + whole.body)
		if whole.title > 0 {
			score = max(score, titleShare*l.title/whole.title)
		}
		if score >= minScore {
			candidates = append(candidates, Similar{Path: file, Similarity: math.Round(score*100) / 100})
		}
	}
	slices.SortFunc(candidates, func(a, b Similar) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.Path, b.Path))
	})
	similar := []Similar{}
	for _, s := range candidates[:min(limit, len(candidates))] {
		f, err := v.Get(ctx, s.Path)
		if err != nil {
			return nil, err
		}
		if f != nil {
			s.ID, s.Title, s.Status = cmp.Or(f.ID, notebook.Stem(f.Path)), excerpt(f.Text("title"), 0), notebook.Display(f.Listing.Status)
			similar = append(similar, s)
		}
	}
	return similar, nil
}
