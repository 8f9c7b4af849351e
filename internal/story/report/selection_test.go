package report

import (
	"fmt"
	"testing"
)

func TestShardsAreDisjointWholeAndEven(t *testing.T) {
	const count, stories = 4, 1000
	sizes := make([]int, count)
	for i := range stories {
		holders := 0
		for index := range count {
			if (Shard{index + 1, count}).Holds(fmt.Sprint("story-", i)) {
				holders++
				sizes[index]++
			}
		}
		if holders != 1 {
			t.Fatalf("story-%d is in %d shards", i, holders)
		}
	}
	// Pinned, because the jobs of one CI matrix may not all run the same release.
	if got := fmt.Sprint(sizes); got != "[247 256 237 260]" {
		t.Errorf("sizes = %s", got)
	}
}
