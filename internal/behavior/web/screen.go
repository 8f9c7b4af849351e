package web

import (
	"context"
	"fmt"
	"net/http"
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
	listedExecutions = 12
	shownKeys        = 200
	shownValueBytes  = 400
)

// A screen is everything that the page shows.
type screen struct {
	surround
	Listed     bool // Executions, Newer and Trials are filled in
	Executions []store.Execution
	Newer      *store.Execution // a live one that began after the one on show
	Trials     *store.Trials    // the newest run, if it is running or newer than every execution

	Execution *store.Execution // nil in a project that has none
	// Tick is the recorded tick being shown, or 0 for the latest state. Snapshot, Blackboard and the tree are those
	// of that tick.
	Tick       int64
	Snapshot   behavior.Snapshot
	Decision   behavior.Decision
	Blackboard []entry
	MoreKeys   int
	Problem    *fault.Error // why the recording cannot be shown
	Hole       string

	TreeKey       string
	Tree          *drawnNode // nil if the browser has it already, or it is not kept
	Active        int        // the index of the node that decided the tick
	Triggers      []triggerRow
	HasScreenshot bool
	Chart         *chart
}

// An entry is one row of the blackboard.
type entry struct {
	Key, Value string
	Changed    bool // since the tick before
}

func (s *server) compose(r *http.Request, project *engine.Project, q query) (*screen, error) {
	ctx := r.Context()
	tick, err := readTick(r)
	if err != nil {
		return nil, err
	}
	shown := &screen{surround: surroundOf(project, "/")}
	if q.id != "" {
		shown.Back = executionURL(q.id)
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
	if i := slices.IndexFunc(shown.Executions, func(other store.Execution) bool { return other.Live() && other.ID > x.ID }); i >= 0 {
		shown.Newer = &shown.Executions[i]
	}
	_, _, shown.HasScreenshot = project.Screenshot(x)
	var armed []behavior.TriggerInfo
	if tick > 0 {
		if armed, err = shown.recorded(ctx, &s.scrubber, project, tick); err != nil {
			shown.Problem = fault.From(err)
		}
	}
	if shown.Tick == 0 {
		shown.latest(snapshot)
		if !x.Live() {
			armed = s.scrubber.lastTriggers(ctx, project, x.ID)
		}
	}
	shown.draw(q.drawnTree)
	return shown, shown.listTriggers(ctx, project, armed)
}

// list fills in the list of executions: the live ones first, then the newest ended ones. It leaves out trials, which
// would fill the list and have their own pages.
func (s *screen) list(ctx context.Context, project *engine.Project) error {
	live, err := project.LiveExecutions(ctx)
	if err != nil {
		return err
	}
	newest, err := project.Stored().ExecutionsOutsideTrials(ctx, store.Range{Limit: listedExecutions})
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(x store.Execution) bool { return x.State.TrialsID != "" })
	runs, err := project.Stored().ListTrials(ctx, store.Range{Limit: 1})
	if len(runs) > 0 && (runs[0].Status == store.TrialsRunning || len(newest) == 0 || runs[0].ID > newest[0].ID) {
		s.Trials = &runs[0]
	}
	ended := slices.DeleteFunc(newest, func(x store.Execution) bool {
		return slices.ContainsFunc(live, func(listed store.Execution) bool { return listed.ID == x.ID })
	})
	all := slices.Concat(live, ended)
	s.Executions, s.Listed = all[:min(len(all), listedExecutions)], true
	return err
}

func (s *screen) latest(snapshot behavior.Snapshot) {
	s.Snapshot = snapshot
	parsed, _ := jsjson.Parse([]byte(s.Execution.BlackboardJSON)) // behavior-mcp may have stored any text here
	if board, ok := parsed.(*jsjson.Object); ok {
		for key, value := range board.All() {
			s.addEntry(key, value, false)
		}
	}
}

// recorded shows a tick of the recording, and returns the triggers that were armed then.
func (s *screen) recorded(ctx context.Context, scrubber *scrubber, project *engine.Project, tick int64) ([]behavior.TriggerInfo, error) {
	at, err := scrubber.seek(ctx, project, s.Execution.ID, tick)
	if err != nil {
		return nil, err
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
	return at.Triggers, nil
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
