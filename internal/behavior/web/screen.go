package web

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

const (
	listedExecutions = 40
	shownKeys        = 200
	shownValueBytes  = 400
)

// A screen is everything that the page shows.
type screen struct {
	Project    string
	Latched    *fault.Error
	Executions []store.Execution // nil if they were not asked for
	MoreLive   int               // live executions that are not listed

	Execution *store.Execution // nil in a project that has none
	// Tick is the recorded tick on show, or 0 for the latest state. Snapshot,
	// Blackboard and the tree are those of that moment.
	Tick       int64
	Snapshot   behavior.Snapshot
	Decision   behavior.Decision
	Blackboard []entry
	MoreKeys   int
	Problem    *fault.Error // why the recording cannot be shown
	Hole       string

	TreeKey  string
	Tree     *drawnNode // nil if the browser has it already, or it is not kept
	Active   int        // the index of the node that decided the tick
	Triggers []store.Trigger
	Unlisted map[string]string // when triggers fired that came with a sample, or have since been removed
	Chart    *chart
}

// An entry is one row of the blackboard.
type entry struct {
	Key, Value string
	Changed    bool // since the tick before
}

func (s *server) compose(ctx context.Context, project *engine.Project, q query) (*screen, error) {
	shown := &screen{Project: project.Slug}
	if err := project.Latched(); err != nil {
		shown.Latched = fault.From(err)
	}
	if q.withList || q.id == "" {
		if err := shown.list(ctx, project); err != nil {
			return nil, err
		}
	}
	if q.id == "" {
		if len(shown.Executions) == 0 {
			return shown, nil
		}
		q.id = shown.Executions[0].ID
	}
	x, snapshot, err := project.Tree(ctx, q.id)
	if err != nil {
		return nil, err
	}
	shown.Execution, shown.Chart = &x, newChart(x.State.TickMs, x.TickRateHz)
	if shown.Triggers, err = project.Stored().Triggers(ctx); err != nil {
		return nil, err
	}
	shown.Unlisted = maps.Clone(x.State.Fired)
	for _, t := range shown.Triggers {
		delete(shown.Unlisted, t.Name)
	}
	if q.tick > 0 {
		if err := shown.recorded(ctx, &s.scrubber, project, q.tick); err != nil {
			shown.Problem = fault.From(err)
		}
	}
	if shown.Tick == 0 {
		shown.latest(snapshot)
	}
	shown.draw(q.drawnTree)
	return shown, nil
}

// list puts the live executions first, then the newest that have ended.
func (s *screen) list(ctx context.Context, project *engine.Project) error {
	live, err := project.LiveExecutions(ctx)
	if err != nil {
		return err
	}
	newest, err := project.Executions(ctx, "", store.Range{Limit: listedExecutions})
	if err != nil {
		return err
	}
	ended := slices.DeleteFunc(newest, func(x store.Execution) bool {
		return slices.ContainsFunc(live, func(listed store.Execution) bool { return listed.ID == x.ID })
	})
	all := slices.Concat(live, ended)
	s.Executions, s.MoreLive = all[:min(len(all), listedExecutions)], max(len(live)-listedExecutions, 0)
	return nil
}

func (s *screen) latest(snapshot behavior.Snapshot) {
	s.Snapshot = snapshot
	parsed, _ := jsjson.Parse([]byte(s.Execution.BlackboardJSON)) // the original stored anything
	if board, ok := parsed.(*jsjson.Object); ok {
		for key, value := range board.All() {
			s.addEntry(key, value, false)
		}
	}
}

func (s *screen) recorded(ctx context.Context, scrubber *scrubber, project *engine.Project, tick int64) error {
	at, err := scrubber.seek(ctx, project, s.Execution.ID, tick)
	if err != nil {
		return err
	}
	s.Tick, s.Snapshot, s.Decision, s.Hole = at.Tick, at.Snapshot, at.Decision, at.hole
	before := make(map[string]any, len(at.before))
	for _, c := range at.before {
		before[c.Key] = c.Value
	}
	for _, c := range at.Blackboard {
		old, existed := before[c.Key]
		s.addEntry(c.Key, c.Value, !existed || !reflect.DeepEqual(old, c.Value))
	}
	return nil
}

func (s *screen) addEntry(key string, value any, changed bool) {
	if len(s.Blackboard) == shownKeys {
		s.MoreKeys++
		return
	}
	s.Blackboard = append(s.Blackboard, entry{key, brief(value), changed})
}

// brief writes a value as JSON, and marks the cut if it is long.
func brief(value any) string {
	text, _ := jsjson.Marshal(value) // it came from JSON
	if len(text) > shownValueBytes {
		return fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(string(text[:shownValueBytes]), ""), len(text))
	}
	return string(text)
}
