package draft

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/testkit"
)

// airline returns τ-bench's runs: four trials of each of 25 tasks, in that order.
func airline(t *testing.T) []string {
	t.Helper()
	dir := os.Getenv("ETHOGRAM_TEST_TRACES")
	if dir == "" {
		t.Skip("set ETHOGRAM_TEST_TRACES to a folder of public recordings to run this test")
	}
	return slices.Collect(strings.Lines(testkit.Read(t, filepath.Join(dir, "tau-airline.jsonl"))))
}

func TestTheAirlinesRules(t *testing.T) {
	rules := rulesOf(mustDraft(t, strings.Join(airline(t), ""), Request{}))
	for _, want := range []string{
		"46/46 update_reservation_flights needs get_reservation_details first, for the same reservation_id",
		"15/15 book_reservation needs get_user_details first, for the same user_id",
		"44/46 update_reservation_flights takes its payment_id from get_reservation_details or get_user_details !82 !84",
	} {
		if !slices.Contains(rules, want) || len(rules) > DefaultRules {
			t.Errorf("want %q among at most %d rules:\n%s", want, DefaultRules, strings.Join(rules, "\n"))
		}
	}
}

func TestEachAirlineRunIsRetold(t *testing.T) {
	for _, line := range airline(t) {
		if s := replay(t, mustDraft(t, line, Request{}).Text, line); s.Prompt == "" {
			t.Errorf("%s has no prompt", s.ID)
		}
	}
}

// With -v, this prints the figures of docs/story/methods.md.
func TestRulesHoldOnOtherTasks(t *testing.T) {
	const trials = 4
	lines := airline(t)
	for _, split := range []struct {
		name string
		seen func(task int) bool
	}{
		{"tasks 0 to 12", func(task int) bool { return task <= 12 }},
		{"tasks 13 to 24", func(task int) bool { return task > 12 }},
		{"even tasks", func(task int) bool { return task%2 == 0 }},
		{"odd tasks", func(task int) bool { return task%2 == 1 }},
	} {
		var seen strings.Builder
		var unseen []*story.Run
		for i, line := range lines {
			if split.seen(i / trials) {
				seen.WriteString(line)
			} else if run, err := trace.Read(strings.NewReader(line), fmt.Sprint(i+1), trace.Options{}); err == nil {
				unseen = append(unseen, run)
			} else {
				t.Fatal(err)
			}
		}
		stories, _ := new(manifest.Config).ParseStories(Source, mustDraft(t, seen.String(), Request{}).Text)
		good, goodWhereExercised := 0, 0
		for _, s := range stories {
			broken, exercised := 0, 0
			for _, run := range unseen {
				result := s.Results(run)[0]
				broken, exercised = broken+one(result.Verdict != story.Pass), exercised+one(result.Exercised)
			}
			good += one(20*broken <= len(unseen))
			if goodWhereExercised += one(20*broken <= exercised); broken > 0 {
				t.Logf("  %s: broken by %d of %d runs, of which %d exercise it", s.ID, broken, len(unseen), exercised)
			}
		}
		t.Logf("from %s: %d of %d rules hold on 95%% of the other runs, and %d on 95%% of those that exercise them",
			split.name, good, len(stories), goodWhereExercised)
		if len(stories) < 10 || 10*good < 9*len(stories) {
			t.Errorf("from %s, only %d of %d rules hold", split.name, good, len(stories))
		}
	}
}
