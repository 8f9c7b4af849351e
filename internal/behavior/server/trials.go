package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/play"
	"github.com/ethogram/ethogram/internal/behavior/trials"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/stats"
)

const (
	trialsPoll = 100 * time.Millisecond
	// shownTrials is how many trials a reply lists by default. The number is divided among the variants.
	shownTrials = 60
)

// trialsArgs are the arguments of load_behavior that only its action trials reads.
type trialsArgs struct {
	Seeds string         `json:"seeds"`
	Vary  *jsjson.Object `json:"vary"`
	Score string         `json:"score"`
	Goal  stats.Goal     `json:"goal"`
	Jobs  float64        `json:"jobs"`
}

// trialsReply is a report whose variants may list only some of their trials.
type trialsReply struct {
	*trials.Report
	Omitted     int          `json:"trials_omitted,omitempty"`
	Suggestions []suggestion `json:"_suggestions,omitempty"`
}

func replyWith(report *trials.Report, asked paging) trialsReply {
	reply := trialsReply{Report: report}
	part := asked.page(max(shownTrials/len(report.Variants), 1))
	part.Limit--
	for i := range report.Variants {
		all := report.Variants[i].Trials
		// Trials that failed or have no score come first, since callers look for those.
		amiss := slices.DeleteFunc(slices.Clone(all), func(t trials.Trial) bool { return !t.Amiss() })
		report.Variants[i].Trials = slice(append(amiss, slices.DeleteFunc(slices.Clone(all), trials.Trial.Amiss)...), part)
		reply.Omitted += len(all) - len(report.Variants[i].Trials)
	}
	if report.Status == trials.Running {
		args := jsjson.NewObject("action", "trials", "trials_id", report.ID)
		reply.Suggestions = []suggestion{{"get_status", args, "Waits until the trials are over, or for timeout_ms."}}
	}
	return reply
}

func startTrials(ctx context.Context, p *engine.Project, in loadArgs) (any, error) {
	if in.Target == nil {
		return nil, in.needs("target")
	}
	if in.Target.Seed != nil || in.RequestID != "" {
		return nil, fault.New(behavior.CodeValidation, "the action trials takes neither target.seed nor client_request_id").
			WithRemedy("Leave them out. The seeds go in seeds, such as \"1-50\".")
	}
	in.Target.Clock = cmp.Or(in.Target.Clock, "stepped")
	load, err := in.options(p.Root())
	if err != nil {
		return nil, err
	}
	plan := trials.Plan{Load: load, Seeds: in.Seeds, Score: in.Score, Goal: in.Goal, Jobs: int(in.Jobs)}
	for key, values := range in.Vary.All() {
		list, _ := jsjson.Plain(values).([]any) // the input schema requires a list
		plan.Vary = append(plan.Vary, trials.Axis{Key: key, Values: list})
	}
	plan.Repeat = func(seed uint32, parameters []behavior.Change) string {
		if load.Target.InitScript != "" {
			return "" // the command takes its init script only as a file
		}
		return play.Options{
			Tree: in.BehaviorName, Scope: []string{"--root", p.Root(), "--project", p.Slug}, Blackboard: parameters,
			URL: load.Target.URL, Sensors: load.Target.Sensors, Stepped: load.Target.Stepped, Seed: seed, Viewport: load.Target.Viewport,
			Manners: load.Target.Manners, Storage: load.Target.Storage.Path,
			Once: load.Mode == behavior.Once, For: cmp.Or(load.MaxDuration, trials.DefaultDuration), Watchful: load.Watchful,
		}.Command()
	}
	run, err := trials.Start(ctx, p, plan, func(load *engine.Load) error { return p.Vet(ctx, load, new(in.dispatch())) })
	if err != nil {
		return nil, err
	}
	return replyWith(run.Report(), paging{}), nil
}

func awaitTrials(ctx context.Context, p *engine.Project, in statusArgs) (any, error) {
	deadline := time.After(in.timeout())
	for late := false; ; {
		report, err := trials.Stored(ctx, p, in.TrialsID)
		if err != nil {
			return nil, err
		}
		if report.Status != trials.Running || late {
			return replyWith(report, in.paging), nil
		}
		in.TrialsID = report.ID
		select {
		case <-time.After(trialsPoll * time.Duration(1+report.Finished/200)): // a long report takes longer to read
		case <-deadline:
			late = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func stopTrials(ctx context.Context, p *engine.Project, in abortArgs) (any, error) {
	report, err := trials.Stored(ctx, p, in.TrialsID)
	if err != nil {
		return nil, err
	}
	if _, err := p.StopTask(ctx, report.ID, cmp.Or(in.Reason, "they were cancelled")); err != nil {
		return nil, err
	}
	if report, err = trials.Stored(ctx, p, report.ID); err != nil {
		return nil, err
	}
	if report.Status == trials.Running {
		return nil, fault.New(behavior.CodeValidation, "the trials %s belong to another process", report.ID).
			WithRemedy("Stop them there. To stop everything under this root, use the action kill.")
	}
	return replyWith(report, paging{}), nil
}
