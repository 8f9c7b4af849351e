package trials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/expression"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/stats"
)

const (
	defaultJobs  = 4
	saveInterval = 500 * time.Millisecond
	// windDownTimeout is how long a trial that is stopped has to release its inputs and be stored.
	windDownTimeout = 5 * time.Second
	maxReason       = 500
	noticedThrottle = time.Second
)

// A Run is a plan that is being played.
type Run struct {
	*schedule
	project *engine.Project
	began   time.Time
	done    chan struct{}

	launching sync.Mutex
	browser   *chrome.Browser

	mu      sync.Mutex
	report  Report // its variants are in the order of the plan
	savedAt time.Time
	err     error // why it could not go on, or be stored
}

// Start checks a plan and starts playing it in the background. To stop it early, pass the report's ID to
// [engine.Project.StopTask]. admit is called after the plan's own checks, and may still refuse it.
func Start(ctx context.Context, p *engine.Project, plan Plan, admit func(*engine.Load) error) (*Run, error) {
	plan.Load.MaxDuration, plan.Load.Unattended = cmp.Or(plan.Load.MaxDuration, DefaultDuration), true
	plan.Seeds, plan.Goal = cmp.Or(plan.Seeds, DefaultSeeds), cmp.Or(plan.Goal, stats.Max)
	s, err := plan.schedule()
	if err == nil {
		err = admit(&s.Load)
	}
	if err != nil {
		return nil, err
	}
	r := &Run{schedule: s, project: p, began: p.Now(), done: make(chan struct{})}
	tree := s.Load.Program.Definition
	r.report = Report{
		Version: reportVersion, ID: store.NewID(), Status: Running, BehaviorName: tree.Name, TreeHash: behavior.Hash(tree.JSON),
		URL: redact.URLs(p.Concealed(s.Load).Text(s.Load.Target.URL)), Score: s.Score, Goal: s.Goal,
		Fingerprint: s.fingerprint(), Shard: s.Shard,
		Planned: len(s.own) * len(s.variants), PlannedInAll: len(s.all) * len(s.variants), StartedAt: store.Timestamp(r.began),
	}
	s.Load.TrialsID = r.report.ID
	for _, changes := range s.variants {
		v := Variant{Parameters: map[string]any{}}
		for _, c := range changes {
			v.Parameters[c.Key] = c.Value
		}
		r.report.Variants = append(r.report.Variants, v)
	}
	if err := r.save(ctx); err != nil {
		return nil, err
	}
	return r, p.StartTask(r.report.ID, r.play)
}

// Report returns the trials that have finished so far.
func (r *Run) Report() *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report.ranked()
}

// Done is closed when no trial is running any more.
func (r *Run) Done() <-chan struct{} { return r.done }

// Err says, once Done is closed, what kept the trials from being played or stored. Being stopped is no error.
func (r *Run) Err() error { return r.err }

// save stores the report. Once the trials have begun, r.mu must be held.
func (r *Run) save(ctx context.Context) error {
	r.savedAt = r.project.Now()
	r.report.TookMs = r.savedAt.Sub(r.began).Milliseconds()
	report := r.report.ranked()
	return r.project.SaveTrials(ctx, store.Trials{
		ID: report.ID, BehaviorName: report.BehaviorName, Status: report.Status, Finished: report.Finished, Planned: report.Planned,
		Verdict: report.Verdict, ReportJSON: jsonText(report), CreatedAt: report.StartedAt,
	})
}

// play starts every variant on one seed before the next seed, so that a partial run can still be compared.
func (r *Run) play(ctx context.Context) {
	defer close(r.done)
	jobs, playing := errgroup.WithContext(ctx)
	jobs.SetLimit(cmp.Or(r.Jobs, min(runtime.NumCPU(), defaultJobs)))
	for _, seed := range r.own {
		for variant := range r.variants {
			jobs.Go(func() error { return r.playOne(playing, variant, seed) })
		}
	}
	err := jobs.Wait()

	r.mu.Lock()
	switch r.report.Status = Incomplete; {
	case err == nil:
		r.report.Status = Complete
	case ctx.Err() != nil:
		r.report.Reason = context.Cause(ctx).Error()
	default:
		r.report.Reason, r.err = bound.Clip(fault.From(err).Detail(), maxReason), err
	}
	r.err = cmp.Or(r.err, r.save(context.WithoutCancel(ctx)))
	r.mu.Unlock()
	if r.browser != nil {
		r.browser.Close()
	}
}

// sharedBrowser returns the browser that all trials use. It starts a new one if there is none, or if the last one crashed.
func (r *Run) sharedBrowser(ctx context.Context) (_ *chrome.Browser, err error) {
	r.launching.Lock()
	defer r.launching.Unlock()
	if r.browser != nil && r.browser.Err() != nil {
		r.browser.Close()
		r.browser = nil
	}
	if r.browser == nil {
		r.browser, err = browser.LaunchStepped(ctx, r.Load.Target.Headed)
	}
	return r.browser, err
}

// playOne plays one trial and adds it to the report. It returns an error only for a problem that would affect every
// other trial too.
func (r *Run) playOne(ctx context.Context, variant int, seed uint32) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	load, target := r.Load, *r.Load.Target
	load.Target, load.Parameters, target.Seed = &target, r.parameters(variant), seed
	target.Storage.Save = false // every trial starts from the same login
	if target.Browser, err = r.sharedBrowser(ctx); err != nil {
		return err
	}
	trial := Trial{Seed: seed, Outcome: Errored, NoScore: "the trial did not run to its end"}
	x, err := r.execute(ctx, load)
	switch {
	case ctx.Err() != nil && (err != nil || x.State.Cause == behavior.CauseStopped):
		return ctx.Err()
	case fault.Is(err, chrome.Code):
		trial.Reason = bound.Clip(fault.From(err).Message, maxReason)
	case err != nil:
		return err
	case x.State.Cause == store.CauseKilled || x.Status == behavior.Interrupted:
		return fault.New(behavior.CodeExecution, "%s", *cmp.Or(x.Error, new("a trial was stopped")))
	default:
		trial = r.trialOf(seed, x)
	}
	if trial.Amiss() || trial.PageErrors > 0 {
		trial.Repeat = r.project.Concealed(load).Text(r.Repeat(seed, load.Parameters))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Variants[variant].Trials = append(r.report.Variants[variant].Trials, trial)
	r.report.noteOutside(x.State.OutsideClock)
	r.report.warn(r.warningsOf(x)...)
	// Each save writes all the trials, so a larger plan saves less often. If a save fails, the next one covers it.
	if wait := saveInterval * time.Duration(1+r.report.Planned/1000); r.project.Now().Sub(r.savedAt) >= wait {
		_ = r.save(ctx)
	}
	return nil
}

// execute plays one trial to its end, or until ctx ends.
func (r *Run) execute(ctx context.Context, load engine.Load) (store.Execution, error) {
	started, err := r.project.Load(ctx, load)
	if err != nil {
		return started, err
	}
	select {
	case <-r.project.Done(started.ID):
	case <-ctx.Done():
	}
	windDown, cancel := context.WithTimeout(context.WithoutCancel(ctx), windDownTimeout)
	defer cancel()
	// Abort stops the execution if it is still live. Either way it stores the ending.
	ended, err := r.project.Abort(windDown, engine.Command{ExecutionID: started.ID, Reason: "the trials were stopped"})
	if ended.ID != "" && !ended.Live() {
		err = nil // the engine retries storing the ending, and the result is still valid
	}
	return ended, err
}

func (r *Run) trialOf(seed uint32, x store.Execution) Trial {
	t := Trial{
		Seed: seed, Outcome: Errored, ExecutionID: x.ID, Ticks: x.CurrentTick, DurationMs: x.DurationMs,
		Screenshot: x.State.Screenshot, PageErrors: x.State.MorePageErrors,
	}
	for _, e := range x.State.PageErrors {
		t.PageErrors, t.PageError = t.PageErrors+e.Count, cmp.Or(t.PageError, e.String())
	}
	switch cause := x.State.Cause; {
	case cause == behavior.CauseFinished && x.Status == behavior.Success:
		t.Outcome = Passed
	case cause == behavior.CauseFinished || cause == store.CausePageError:
		t.Outcome = Failed
	case cause == behavior.CauseExpired && x.State.Mode == behavior.Once:
		t.Outcome = Unfinished
	case cause == behavior.CauseExpired:
		t.Outcome = Lasted
	}
	if !t.Outcome.OK() && x.Error != nil {
		t.Reason = bound.Clip(*x.Error, maxReason)
	}
	// A tree can last its whole time on a server's error page.
	if x.State.HTTPStatus >= http.StatusBadRequest {
		t.Outcome, t.Reason = Errored, fmt.Sprint("the server answered the page's address with HTTP ", x.State.HTTPStatus)
	}
	score, err := r.scoreOf(t, x)
	if err != nil {
		t.NoScore = bound.Clip(err.Error(), maxReason)
		return t
	}
	t.Score = &score
	return t
}

// warningsOf returns the problems that may have changed how a trial played, whatever its outcome.
func (r *Run) warningsOf(x store.Execution) (warnings []string) {
	state := x.State
	for _, key := range state.MissingKeys {
		warnings = append(warnings, fmt.Sprintf("the tree reads %s, which was not on the blackboard", key))
	}
	for _, key := range slices.Sorted(maps.Keys(state.SensorErrors)) {
		warnings = append(warnings, fmt.Sprintf("the sensor %s failed: %s", key, state.SensorErrors[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(state.TriggerErrors)) {
		warnings = append(warnings, fmt.Sprintf("the trigger %s could not fire: %s", name, state.TriggerErrors[name]))
	}
	if state.ThrottledMs >= noticedThrottle.Milliseconds() && safety.IsLocal(r.Load.Target.URL) && !r.Load.Target.Unthrottled {
		warnings = append(warnings, "the real-time limit on actions slowed the trials; the flag or setting unthrottled lifts it")
	}
	return warnings
}

// lastValues are the blackboard's values for an expression's keys.
type lastValues struct {
	keys  []string
	board map[string]any
}

// Value implements [expression.Values].
func (v lastValues) Value(index int) (value any, present bool) {
	value, present = v.board[v.keys[index]]
	return value, present
}

func (r *Run) scoreOf(t Trial, x store.Execution) (float64, error) {
	if t.Outcome == Errored {
		return 0, errors.New("the trial did not run to its end")
	}
	var value any = t.Outcome.OK()
	if r.score != nil {
		board := map[string]any{"ticks": float64(t.Ticks), "elapsed_ms": float64(t.DurationMs)}
		for _, c := range engine.Changes(engine.Blackboard(x)) {
			board[c.Key] = c.Value
		}
		for _, key := range r.score.Keys {
			if strings.Contains(jsonText(board[key]), redact.Redacted) {
				return 0, fmt.Errorf("the score reads %q, part of which was redacted", key)
			}
		}
		var err error
		if value, err = new(expression.Machine).Run(r.score, lastValues{r.score.Keys, board}); err != nil {
			return 0, err
		}
	}
	var score float64
	switch value := value.(type) {
	case bool:
		score = map[bool]float64{true: 1}[value]
	case int:
		score = float64(value)
	case float64:
		score = value
	default:
		return 0, fmt.Errorf("the score is %s, not a number", jsjson.TypeName(value))
	}
	if !stats.Usable(score) {
		return 0, fmt.Errorf("the score is %v, which cannot be averaged", score)
	}
	return score, nil
}
