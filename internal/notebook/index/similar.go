package index

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ethogram/ethogram/internal/notebook"
)

const (
	// A word is common if more records than this have it. It says little, and reading all its records would be slow.
	commonWord = 200
	// maxCandidates is how many of the proposals that the index finds are read and compared.
	maxCandidates = 10
	// A word of the title weighs as much as this many of the body.
	titleFactor = 3
	// alone is the most that a proposal can score by its title alone, or by its body alone.
	alone = 0.9
	// The body alone can make a proposal similar. It must have minTelling distinctive words, and the share sameBody
	// of it must match. A body that is only a template has no distinctive words.
	minTelling, sameBody = 3, 0.8
	minSimilarity        = 0.5
)

// A Similar is a proposal that resembles another.
type Similar struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status string `json:"status"`
	Path   string `json:"path"`
	// Similarity runs from 0 to 1. Rare words and those of the title count most.
	Similarity float64 `json:"similarity"`
}

// Similar returns up to limit other proposals with much the same title or body, the most alike first.
func (v *View) Similar(ctx context.Context, id, title, body string, limit int) ([]Similar, error) {
	own := outlineOf(title, body)
	candidates, err := v.candidates(ctx, id, own)
	if err != nil {
		return nil, err
	}
	similar := []Similar{}
	for _, file := range candidates {
		f, err := v.Get(ctx, file)
		if err != nil {
			return nil, err
		}
		if f == nil {
			continue
		}
		if score := similarity(own, outlineOf(f.Text("title"), f.Body)); score >= minSimilarity {
			similar = append(similar, Similar{
				ID: cmp.Or(f.ID, notebook.Stem(file)), Title: excerpt(f.Text("title"), 0), Status: notebook.Display(f.Listing.Status),
				Path: file, Similarity: math.Round(score*100) / 100,
			})
		}
	}
	slices.SortStableFunc(similar, func(a, b Similar) int { return cmp.Compare(b.Similarity, a.Similarity) })
	return similar[:min(limit, len(similar))], nil
}

// similarity compares a weighed outline with another. It takes the best of the titles, the bodies and both together.
func similarity(own, other outline) float64 {
	inTitle, title := share(own.title, other.title)
	inBody, body := share(own.body, other.body)
	score := (titleFactor*inTitle + inBody) / (titleFactor*title + body)
	if inTitle > 0 {
		// A short title is found in many longer ones, so the other title's remaining words count against it.
		returned := len(slices.DeleteFunc(slices.Clone(other.title), func(k keyword) bool { return !k.among(own.title) }))
		score = max(score, alone*math.Sqrt(inTitle/title*float64(returned)/float64(len(other.title))))
	}
	telling := slices.DeleteFunc(slices.Clone(own.body), func(k keyword) bool { return k.weight < math.Log1p(2) })
	if len(telling) >= minTelling && inBody >= sameBody*body {
		score = max(score, alone*inBody/body)
	}
	return score
}

// candidates weighs the outline's words, and returns the paths of the other proposals that have most of that weight.
func (v *View) candidates(ctx context.Context, id string, own outline) ([]string, error) {
	if err := v.checkNames(ctx, notebook.ProposalsDir); err != nil {
		return nil, err
	}
	var proposals float64
	count := "SELECT count(*) FROM (SELECT 1 FROM files WHERE top = ? LIMIT ? + 0)"
	if err := v.db.each(ctx, count, []any{notebook.ProposalsDir, commonWord}, []any{&proposals}, nil); err != nil {
		return nil, err
	}
	scores := map[string]float64{}
	for _, part := range []struct {
		column   string
		keywords []keyword
		factor   float64
	}{{"title", own.title, titleFactor}, {"text", own.body, 1}} {
		var all [][]string
		var commonWeight float64
		for i := range part.keywords {
			k := &part.keywords[i]
			paths, common, err := v.holders(ctx, part.column, k.spellings(), id)
			if err != nil {
				return nil, err
			}
			if all, k.weight = append(all, k.term[0]), math.Log1p(proposals/float64(max(len(paths), 1))); common {
				k.weight, paths, commonWeight = math.Ln2, nil, commonWeight+math.Ln2
			}
			for _, file := range paths {
				scores[file] += part.factor * k.weight
			}
		}
		if commonWeight == 0 {
			continue
		}
		// The common words still count for a proposal that has every word, as a duplicate does.
		paths, _, err := v.holders(ctx, part.column, matchExpression(all), id)
		if err != nil {
			return nil, err
		}
		for _, file := range paths {
			scores[file] += part.factor * commonWeight
		}
	}
	best := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	})
	return best[:min(len(best), maxCandidates)], nil
}

// holders returns the proposals, other than id, among the newest records that match, and whether there are more records.
func (v *View) holders(ctx context.Context, column, expression, id string) (paths []string, common bool, err error) {
	var key []byte
	var other bool
	records := 0
	err = v.db.each(ctx, `SELECT key, type = ?1 AND entries.id != ?2
		FROM (SELECT rowid AS entry FROM words WHERE words MATCH ?3 ORDER BY rowid DESC LIMIT ?4 + 1)
		CROSS JOIN entries USING (entry) CROSS JOIN files USING (file)`,
		[]any{TypeProposal, id, column + ": (" + expression + ")", commonWord}, []any{&key, &other}, func() error {
			if records++; other {
				paths = append(paths, pathOf(key))
			}
			return nil
		})
	return paths, records > commonWord, err
}
