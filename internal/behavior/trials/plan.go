// Package trials plays one tree many times, over seeds and over variants of its parameters, and ranks the variants.
package trials

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/stats"
)

// Limits and defaults of a plan.
const (
	MaxTrials   = 5000
	MaxVariants = 100
	MaxJobs     = 8

	DefaultSeeds    = "1-20"
	DefaultDuration = time.Minute
)

// A Plan says which trials to play. Every variant plays every seed.
type Plan struct {
	Load  engine.Load // the load of every trial, except for the seed and the varied parameters
	Seeds string      // such as 1-50,77
	Vary  []Axis
	Score string // an expression over the last blackboard; empty scores 1 for a trial that does not fail
	Goal  stats.Goal
	Jobs  int    // how many trials run at once; 0 chooses by the number of processors
	Shard string // I/N, or empty for all

	// Repeat returns the command that plays one trial again, or "".
	Repeat func(seed uint32, parameters []behavior.Change) string
}

// An Axis is a blackboard key and the values to try for it.
type Axis struct {
	Key    string
	Values []any
}

// A schedule is a plan that has been checked.
type schedule struct {
	Plan
	variants [][]behavior.Change
	all, own []uint32 // the seeds of all shards, and of this one
	score    *expression.Expr
}

func refuse(format string, args ...any) *fault.Error {
	return fault.New(behavior.CodeValidation, format, args...)
}

func (p Plan) schedule() (s *schedule, err error) {
	s = &schedule{Plan: p}
	switch {
	case p.Load.Target == nil || p.Load.Target.CDPURL != "" || p.Load.Target.ExecutionID != "" || p.Load.Target.KeepOpen:
		return nil, refuse("each trial needs a fresh page of its own").
			WithRemedy("Give the address of one, and neither attach to it nor keep it open.")
	case p.Goal != stats.Max && p.Goal != stats.Min:
		return nil, refuse("the goal is max or min, not %q", p.Goal)
	case p.Jobs < 0 || p.Jobs > MaxJobs:
		return nil, refuse("from 1 to %d trials can run at once, not %d", MaxJobs, p.Jobs).WithRemedy("For more, run shards.")
	}
	if s.all, err = parseSeeds(p.Seeds); err != nil {
		return nil, err
	}
	if s.own, err = shardOf(s.all, p.Shard); err != nil {
		return nil, err
	}
	if s.variants, err = combine(p.Vary); err != nil {
		return nil, err
	}
	if n := len(s.all) * len(s.variants); n > MaxTrials {
		return nil, refuse("%d seeds of %d variants are %d trials, and the limit is %d", len(s.all), len(s.variants), n, MaxTrials).
			WithRemedy("Try fewer of either.")
	}
	if p.Score != "" {
		if s.score, err = expression.Compile(p.Score); err != nil {
			return nil, refuse("the score is not an expression: %w", err).
				WithRemedy("It reads the last blackboard, as in `game.caught - game.missed`. JavaScript goes in a sensor.")
		}
	}
	return s, nil
}

func parseSeeds(text string) ([]uint32, error) {
	var seeds []uint32
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, fromErr := strconv.ParseUint(strings.TrimSpace(first), 10, 32)
		to, toErr := strconv.ParseUint(strings.TrimSpace(last), 10, 32)
		if fromErr != nil || toErr != nil || to < from {
			return nil, refuse("%.40q is not a seed or a range of seeds", part).
				WithRemedy("Write 7, 1-50 or 1-10,42. A seed is from 0 to 4294967295.")
		}
		if uint64(len(seeds))+to-from >= MaxTrials {
			return nil, refuse("there are more than %d seeds", MaxTrials).WithRemedy("Try fewer.")
		}
		for seed := from; seed <= to; seed++ {
			seeds = append(seeds, uint32(seed))
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}

// shardOf returns the seeds of shard I/N: every Nth seed, starting with the Ith. A shard plays every variant on its seeds.
func shardOf(seeds []uint32, shard string) (own []uint32, _ error) {
	if shard == "" {
		return seeds, nil
	}
	indexText, countText, _ := strings.Cut(shard, "/")
	index, _ := strconv.Atoi(indexText) // text that is not a number gives 0
	count, _ := strconv.Atoi(countText)
	if index < 1 || index > count || count > len(seeds) {
		return nil, refuse("%.40q is not a shard of %d seeds", shard, len(seeds)).
			WithRemedy("Write I/N, such as 2/4, with I from 1 to N and no more shards than seeds.")
	}
	for i := index - 1; i < len(seeds); i += count {
		own = append(own, seeds[i])
	}
	return own, nil
}

// ParseAxis reads KEY=A,B,C. Each value is JSON; a word that is not valid JSON is taken as a string.
func ParseAxis(text string) (Axis, error) {
	if !utf8.ValidString(text) {
		return Axis{}, fmt.Errorf("%.80q is not UTF-8", text)
	}
	key, list, _ := strings.Cut(text, "=")
	axis := Axis{Key: key}
	if json.Unmarshal([]byte("["+list+"]"), &axis.Values) != nil {
		axis.Values = nil
		for word := range strings.SplitSeq(list, ",") {
			var value any
			if word = strings.TrimSpace(word); json.Unmarshal([]byte(word), &value) != nil {
				if value = word; word == "" || strings.ContainsAny(word, `"[]{}`) {
					return Axis{}, fmt.Errorf("%.80q is not KEY=A,B,C: %.40q is neither JSON nor a word", text, word)
				}
			}
			axis.Values = append(axis.Values, value)
		}
	}
	if key == "" || len(axis.Values) == 0 {
		return Axis{}, fmt.Errorf("%.80q is not KEY=A,B,C; write margin=8,16,24", text)
	}
	return axis, nil
}

// combine returns every combination of the axes' values. With no axis, that is one variant.
func combine(axes []Axis) ([][]behavior.Change, error) {
	variants := [][]behavior.Change{nil}
	for i, axis := range axes {
		switch {
		case axis.Key == "seed":
			return nil, refuse(`"seed" cannot be varied as a parameter`).WithRemedy("Give the seeds to play, and every variant plays them all.")
		case slices.ContainsFunc(axes[:i], func(other Axis) bool { return other.Key == axis.Key }):
			return nil, refuse("%q is varied twice", axis.Key).WithRemedy("List all its values in one place.")
		case len(axis.Values) == 0:
			return nil, refuse("%q has no values to try", axis.Key).WithRemedy("List some.")
		case len(variants)*len(axis.Values) > MaxVariants:
			return nil, refuse("there are more than %d variants", MaxVariants).WithRemedy("Try fewer values, or vary fewer keys at once.")
		}
		var texts []string
		for _, value := range axis.Values {
			if slices.Contains(texts, jsonText(value)) {
				return nil, refuse("%q has the value %.40s twice", axis.Key, jsonText(value)).WithRemedy("Leave one out.")
			}
			texts = append(texts, jsonText(value))
		}
		var wider [][]behavior.Change
		for _, variant := range variants {
			for _, value := range axis.Values {
				wider = append(wider, append(slices.Clip(variant), behavior.Change{Key: axis.Key, Value: value}))
			}
		}
		variants = wider
	}
	return variants, nil
}

// parameters returns the first blackboard of a variant.
func (s *schedule) parameters(variant int) []behavior.Change {
	varied := s.variants[variant]
	fixed := slices.DeleteFunc(slices.Clone(s.Load.Parameters), func(c behavior.Change) bool {
		return slices.ContainsFunc(varied, func(v behavior.Change) bool { return v.Key == c.Key })
	})
	return append(fixed, varied...)
}

// fingerprint returns a hash that is the same for all shards of one plan. It leaves out the URL, since each shard may
// use its own server.
func (s *schedule) fingerprint() string {
	load, target := s.Load, s.Load.Target
	var trees []string
	for _, d := range load.Program.Pinned() {
		trees = append(trees, d.JSON)
	}
	return behavior.Hash(jsonText([]any{
		trees, load.Parameters, load.Mode, load.MaxDuration, load.FailOnPageError,
		maps.Collect(maps.All(target.Sensors)), target.Stepped, target.InitScript, target.Viewport, target.Manners,
		s.all, s.variants, s.Score, s.Goal,
	}))
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}
