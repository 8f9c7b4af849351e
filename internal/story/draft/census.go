package draft

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/story"
)

// maxClaims limits the different claims in a census.
const maxClaims = 200_000

// A census adds up the observations of all the runs.
type census struct {
	runs    int
	counts  map[claim]count
	amounts map[string][]float64
	sums    map[uint64]bool
	full    bool
}

type count struct {
	runs   int
	chance float64 // the sum, over those runs, of the chance that the claim holds by luck
}

func newCensus() *census {
	return &census{counts: map[claim]count{}, amounts: map[string][]float64{}, sums: map[uint64]bool{}}
}

// worth returns how many independent runs the given number of runs is worth. In a large log that is mostly repeats,
// such as a report of a few Stories run many times, only the distinct runs count.
func (c *census) worth(runs int) float64 {
	const small = 50
	return float64(runs) * float64(max(len(c.sums), min(c.runs, small))) / float64(c.runs)
}

func (c *census) add(o *observation) {
	c.runs++
	c.sums[o.sum] = true
	room := len(c.counts) < maxClaims // checked once per run, so that map order cannot affect which claims are kept
	for claim, chance := range o.claims {
		if n, known := c.counts[claim]; known || room {
			c.counts[claim] = count{n.runs + 1, n.chance + chance}
		} else {
			c.full = true
		}
	}
	for unit, amount := range o.amounts {
		c.amounts[unit] = append(c.amounts[unit], amount)
	}
}

func (c *census) of(k kind, tool string) int { return c.counts[claim{kind: k, tool: tool}].runs }

// all returns the claims of one kind, in a fixed order.
func (c *census) all(k kind) []claim {
	claims := slices.DeleteFunc(slices.Collect(maps.Keys(c.counts)), func(c claim) bool { return c.kind != k })
	slices.SortFunc(claims, claim.compare)
	return claims
}

func (c *census) tools() (names []string) {
	for _, claim := range c.all(uses) {
		names = append(names, claim.tool)
	}
	return names
}

func (c claim) compare(d claim) int {
	order := cmp.Or(cmp.Compare(c.kind, d.kind), cmp.Compare(c.tool, d.tool), cmp.Compare(c.other, d.other), cmp.Compare(c.path, d.path),
		cmp.Compare(c.source, d.source), cmp.Compare(c.outcome.field, d.outcome.field))
	if order != 0 {
		return order
	}
	return cmp.Compare(story.Known(c.outcome.value).Text(), story.Known(d.outcome.value).Text())
}
