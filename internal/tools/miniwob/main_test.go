package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// The tasks are not in the repository, so this only shows that the trees still compile.
func TestEveryTreeIsValid(t *testing.T) {
	trees, err := readTrees()
	if err != nil || len(trees) < wantedTasks {
		t.Fatalf("got trees for %d tasks, and %v", len(trees), err)
	}
	all := []string{`"idle"`}
	for task, tree := range trees {
		all = append(all, fmt.Sprintf(`{"id": %q, "steps": [%s]}`, task, tree))
	}
	dir := testkit.Write(t, t.TempDir(), map[string]string{"all.json": `{"selector": [` + strings.Join(all, ",") + `]}`, "frames.jsonl": "{}"})
	if got := testkit.Run(t, testkit.Command(t, dir, "behavior", "play", "all.json", "--frames", "frames.jsonl", "--once")); got.Code != 0 {
		t.Error(got.Stderr)
	}
}

// coin is a task that pays a random reward for a click.
const coin = `<!doctype html><div id="query"></div><button>Go</button><div id="sync-task-cover">START</div><script>
var WOB_RAW_REWARD_GLOBAL, WOB_REWARD_REASON, core = {};
const cover = document.getElementById("sync-task-cover");
core.startEpisodeReal = () => { cover.hidden = true; query.textContent = Math.random(); };
document.querySelector("button").onclick = () => {
  WOB_RAW_REWARD_GLOBAL = Number(query.textContent);
  core.updateDisplay();
  cover.hidden = false;
};
</script>`

func TestEachRewardGoesToItsSeed(t *testing.T) {
	pagetest.Require(t)
	h := harness{ethogram: testkit.Binary(t), pages: testkit.Write(t, t.TempDir(), map[string]string{"miniwob/coin.html": coin}), first: 1, seeds: 2}
	both, err := h.play(t.Context(), "coin", `{"click": "button"}`)
	if err != nil {
		t.Fatal(err)
	}
	h.first, h.seeds = 2, 1
	second, err := h.play(t.Context(), "coin", `{"click": "button"}`)
	if err != nil || second[0] != both[1] || both[0].Reward == both[1].Reward {
		t.Errorf("seeds 1 and 2 gave %v; seed 2 alone gave %v, %v", both, second, err)
	}
	if idle, err := h.play(t.Context(), "coin", `"finish"`); err != nil || report("coin", idle) {
		t.Errorf("a tree that only claims success gave %v, %v", idle, err)
	}
}
