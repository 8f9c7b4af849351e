// Command miniwob plays the trees in its folder on MiniWoB++, and counts the episodes that they win.
//
//	go run ./internal/tools/miniwob -ethogram .build/ethogram -dir CHECKOUT [-seeds 50] [TASK...]
//
// docs/behavior/miniwob.md gives the rules and the results.
package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/jsjson"
)

const (
	// winningReward is below 1 because some tasks reduce the reward by distance or time. A partly right answer earns
	// less than this.
	winningReward = 0.95
	wantedTasks   = 50
	shownLosses   = 3

	// settings stop the trees from running JavaScript.
	settings = `{"allowSensors": false, "deniedActions": ["page_call", "navigate", "call_tool"]}`
	// episode runs a tree until the page shows its cover again, which it does after a win and a loss alike.
	episode = `{"selector": [{"element_visible": "#sync-task-cover"}, {"steps": [%s, {"sleep": 60000}]}]}`
)

//go:embed trees/*.yaml
var treeFiles embed.FS

// readTrees returns each task's tree as JSON. A tree is for the task that its file is named after, and for the variants in its id.
func readTrees() (map[string]string, error) {
	files, err := treeFiles.ReadDir("trees")
	trees := map[string]string{}
	for _, file := range files {
		text, _ := treeFiles.ReadFile("trees/" + file.Name()) // it was just listed
		documents, err := document.YAML(file.Name(), string(text), document.Options{NoBareKeys: true})
		if err != nil {
			return nil, err
		}
		root, _ := documents[0].Value.(*jsjson.Object)
		tree, err := jsjson.Stringify(root)
		if err != nil {
			return nil, err
		}
		for _, task := range append(strings.Fields(jsjson.Field[string](root, "id")), strings.TrimSuffix(file.Name(), ".yaml")) {
			trees[task] = string(tree)
		}
	}
	return trees, err
}

type harness struct {
	ethogram, pages string
	first, seeds    int
	keep            string
}

func main() {
	var h harness
	flag.StringVar(&h.ethogram, "ethogram", ".build/ethogram", "the binary")
	checkout := flag.String("dir", "", "a checkout of Farama-Foundation/miniwob-plusplus")
	flag.IntVar(&h.first, "first", 1, "the first seed")
	flag.IntVar(&h.seeds, "seeds", 50, "how many seeds")
	flag.StringVar(&h.keep, "keep", "", "keep each task's project, with its recordings and screenshots, in this folder")
	jobs := flag.Int("jobs", 1, "tasks at once")
	flag.Parse()
	h.pages = filepath.Join(*checkout, "miniwob", "html")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := h.run(ctx, flag.Args(), max(*jobs, 1))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "miniwob:", err)
		os.Exit(1)
	}
}

func (h harness) run(ctx context.Context, tasks []string, jobs int) error {
	all, _ := filepath.Glob(filepath.Join(h.pages, "miniwob", "*.html"))
	if len(all) == 0 {
		return fmt.Errorf("there are no tasks in %s; give a checkout of Farama-Foundation/miniwob-plusplus", h.pages)
	}
	trees, err := readTrees()
	if err != nil {
		return err
	}
	wanted := len(tasks)
	if wanted == 0 {
		tasks, wanted = slices.Sorted(maps.Keys(trees)), wantedTasks
	}
	var mu sync.Mutex
	perfect := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	for _, task := range tasks {
		group.Go(func() error {
			if trees[task] == "" {
				return fmt.Errorf("there is no tree for %s", task)
			}
			results, err := h.play(ctx, task, trees[task])
			if err != nil {
				return fmt.Errorf("%s: %w", task, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if report(task, results) {
				perfect++
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("\nWon on all %d seeds: %d of the %d tasks played; there are %d.\n", h.seeds, perfect, len(tasks), len(all))
	if perfect < wanted {
		return fmt.Errorf("that is fewer than %d", wanted)
	}
	return nil
}

// A result is one episode, as the trials and the page tell it.
type result struct {
	Seed   int    `json:"seed"`
	Reason string `json:"reason"` // why the tree stopped early
	verdict
}

func (h harness) play(ctx context.Context, task, tree string) ([]result, error) {
	root, err := os.MkdirTemp(h.keep, task+"-")
	if err != nil {
		return nil, err
	}
	if h.keep == "" {
		defer os.RemoveAll(root)
	}
	file := filepath.Join(root, task+".json")
	if err := errors.Join(
		os.WriteFile(filepath.Join(root, ".behavior-mcp.json"), []byte(settings), 0o600),
		os.WriteFile(file, fmt.Appendf(nil, episode, tree), 0o600),
	); err != nil {
		return nil, err
	}
	site := newSite(h.pages, task)
	defer site.Close()

	// One trial at a time, so that the nth page that the site serves is the nth seed's.
	cmd := exec.CommandContext(ctx, h.ethogram, "behavior", "trials", file, "--root", root, "--url", site.taskURL(), "--jobs", "1",
		"--seeds", fmt.Sprintf("%d-%d", h.first, h.first+h.seeds-1), "--once", "--unthrottled", "--viewport", "500x400", "--json")
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output() // a lost episode is an error too, and still has a report
	var trials struct{ Variants []struct{ Trials []result } }
	if json.Unmarshal(output, &trials) != nil || len(trials.Variants) != 1 {
		return nil, fmt.Errorf("the trials gave no report (%w): %s", err, &complaints)
	}
	results, verdicts := trials.Variants[0].Trials, site.verdicts()
	if len(results) != h.seeds || len(verdicts) != h.seeds {
		return nil, fmt.Errorf("%d seeds gave %d trials and %d pages: %s", h.seeds, len(results), len(verdicts), &complaints)
	}
	slices.SortFunc(results, func(a, b result) int { return a.Seed - b.Seed })
	for i := range results {
		results[i].verdict = verdicts[i]
	}
	return results, nil
}

// report prints a task's line and its first losses, and tells whether it has none.
func report(task string, results []result) bool {
	losses := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Reward >= winningReward })
	lowest := slices.MinFunc(results, func(a, b result) int { return cmp.Compare(a.Reward, b.Reward) })
	fmt.Printf("%-28s %3d/%d  lowest reward %.2f\n", task, len(results)-len(losses), len(results), lowest.Reward)
	for _, r := range losses[:min(len(losses), shownLosses)] {
		fmt.Printf("    seed %d: %.2f %s\n", r.Seed, r.Reward, cmp.Or(r.Reason, r.Note))
	}
	return len(losses) == 0
}
