package server

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const (
	defaultSpoolLimit = 100
	defaultDrainLimit = 500
)

type metricsArgs struct {
	common
	paging
	ExecutionID  string   `json:"execution_id"`
	ExecutionIDs []string `json:"execution_ids"`
	BehaviorName string   `json:"behavior_name"`
	UnsyncedOnly bool     `json:"unsynced_only"`
}

func metricsTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "get_metrics", Title: "Measurements", Tier: registry.Write,
		ReadActions: []string{"current", "history", "aggregate", "compare", "spool"}, Annotations: hints(true, false),
		Description: "Measured tick times, tick rate, late ticks, actions, interrupts and stuck counts. " +
			"`current` covers live executions, or the newest if none is live. `history` covers ended ones. " +
			"`aggregate` sums ended executions up for each behavior. " +
			"`compare` sets a behavior's versions, or the given `execution_ids`, beside the first of them. " +
			"`spool` lists outcomes waiting for another system; `drain_spool` returns them and marks exactly those as synced.",
		Limits: roomy(wholeBytes),
		Handler: actions(e, map[string]action[metricsArgs]{
			"current":     {run: currentMetrics},
			"history":     {run: metricsHistory},
			"aggregate":   {run: aggregate},
			"compare":     {run: compare},
			"spool":       {run: spool},
			"drain_spool": {run: drainSpool},
		}),
	}
}

func currentMetrics(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	executions, err := in.current(ctx, p)
	page := in.page(defaultLimit)
	var metrics []store.Metrics
	for _, x := range slice(executions, page) {
		metrics = append(metrics, x.Metrics())
	}
	return listed(metrics, page, err)
}

func (in metricsArgs) current(ctx context.Context, p *engine.Project) ([]store.Execution, error) {
	if in.ExecutionID != "" {
		x, err := p.Execution(ctx, in.ExecutionID)
		if fault.Is(err, store.CodeNotFound) {
			return nil, nil // the id is a filter, as it is for history
		}
		return []store.Execution{x}, err
	}
	live, err := p.LiveExecutions(ctx)
	live = slices.DeleteFunc(live, func(x store.Execution) bool { return in.BehaviorName != "" && x.BehaviorName != in.BehaviorName })
	if len(live) > 0 || err != nil {
		return live, err
	}
	return p.Executions(ctx, in.BehaviorName, store.Range{Limit: 1})
}

func metricsHistory(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	page := in.page(defaultLimit)
	metrics, err := p.Stored().Metrics(ctx, in.ExecutionID, in.BehaviorName, page)
	return listed(metrics, page, err)
}

func aggregate(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	metrics, err := p.Stored().Metrics(ctx, in.ExecutionID, in.BehaviorName, store.Range{})
	page := in.page(defaultLimit)
	summaries := summarize(metrics, func(m store.Metrics) group { return group{BehaviorName: m.BehaviorName} })
	return listed(slice(summaries, page), page, err)
}

func compare(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	var summaries []*summary
	for _, id := range in.ExecutionIDs {
		x, err := p.Execution(ctx, id)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summarize([]store.Metrics{x.Metrics()}, func(m store.Metrics) group {
			return group{m.BehaviorName, m.BehaviorVersion, m.ExecutionID}
		})...)
	}
	if summaries == nil {
		metrics, err := p.Stored().Metrics(ctx, in.ExecutionID, in.BehaviorName, store.Range{})
		if err != nil {
			return nil, err
		}
		summaries = summarize(metrics, func(m store.Metrics) group {
			return group{BehaviorName: m.BehaviorName, BehaviorVersion: m.BehaviorVersion}
		})
	}
	for i := 1; i < len(summaries); i++ {
		summaries[i].Delta = new(summaries[i].minus(summaries[0].rates))
	}
	page := in.page(defaultLimit)
	return listed(slice(summaries, page), page, nil)
}

func spool(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	page := in.page(defaultSpoolLimit)
	entries, err := enough(page, func(part store.Range) ([]store.SpoolEntry, error) {
		return sendable(p.Stored().Spool(ctx, in.UnsyncedOnly, part))
	})
	return listedIn(entries, page, err, func(kept []store.SpoolEntry) any {
		return jsjson.NewObject("action", in.Action, "total", len(kept), "entries", kept)
	})
}

func drainSpool(ctx context.Context, p *engine.Project, in metricsArgs) (any, error) {
	page := paging{Limit: in.Limit}.page(defaultDrainLimit)
	var drained []store.SpoolEntry
	var more bool
	err := p.Update(ctx, "get_metrics", func(tx *store.Tx) error {
		entries, err := enough(page, func(part store.Range) ([]store.SpoolEntry, error) { return sendable(tx.Spool(ctx, true, part)) })
		if err != nil {
			return err
		}
		drained, more = fit(entries, page)
		return tx.MarkSynced(drained)
	})
	return jsjson.NewObject("action", in.Action, "drained_count", len(drained), "entries", drained, "more", more), err
}

// sendable replaces the blackboard of an entry that is too large for any reply. Such an entry could never be drained,
// and would block the entries after it.
func sendable(entries []store.SpoolEntry, err error) ([]store.SpoolEntry, error) {
	for i, e := range entries {
		if len(e.Parameters) > pageBytes && sizeOf(e) > wholeBytes-pageBytes {
			entries[i].Parameters = json.RawMessage(`{"_truncated":"Too large to send. Read the execution's blackboard key by key."}`)
		}
	}
	return entries, err
}
