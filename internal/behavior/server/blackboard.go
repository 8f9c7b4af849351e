package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const (
	defaultLeaseSeconds = 60
	defaultSliceTTLMs   = 5000.0
)

type blackboardArgs struct {
	common
	ExecutionID     string          `json:"execution_id"`
	Key             string          `json:"key"`
	Value           json.RawMessage `json:"value"` // nil if absent; null is a value
	ValueJSON       string          `json:"value_json"`
	AgentID         string          `json:"agent_id"`
	Mode            string          `json:"mode"`
	DurationSeconds float64         `json:"duration_seconds"`
	SliceType       string          `json:"slice_type"`
	Payload         *jsjson.Object  `json:"payload"`
	TTLMs           *float64        `json:"ttl_ms"`
}

func (in blackboardArgs) execution() string { return in.ExecutionID }

func blackboardTool(e *engine.Engine) registry.Tool {
	return registry.Tool{
		Name: "manage_blackboard", Title: "Read and write a blackboard", Tier: registry.Write, ReadActions: []string{"get", "list"}, Annotations: hints(false, true),
		Description: "Read and write an execution's blackboard, the flat key-value store that its nodes and triggers read. Writes apply between two ticks, and work on ended executions too. " +
			"`get` returns it all, or one `key`. `set` and `delete` change one key; to answer a semantic request K, set `semantic_decision_K`. " +
			"`list` gives keys and types. `lease` takes or gives up an advisory lock on a key. `ingest_slice` writes each field of `payload` as `<slice_type>.<field>`, with an expiry.",
		Limits: roomy(2 * behavior.MaxValueBytes), More: "Action get with a key returns that value whole.",
		Handler: actions(e, map[string]action[blackboardArgs]{
			"get":          onExecution(getBlackboard),
			"set":          onExecution(setKey),
			"delete":       onExecution(deleteKey),
			"list":         onExecution(listKeys),
			"lease":        onExecution(lease),
			"ingest_slice": onExecution(ingestSlice),
		}),
	}
}

func getBlackboard(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	x, err := p.Execution(ctx, in.ExecutionID)
	board := engine.Blackboard(x)
	if in.Key == "" {
		return board, err
	}
	reply := jsjson.NewObject("key", in.Key)
	if value, present := board.Get(in.Key); present {
		reply.Set("value", value)
	}
	return reply, err
}

func setKey(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	if in.Key == "" {
		return nil, in.needs("key")
	}
	if in.ValueJSON != "" {
		in.Value = json.RawMessage(in.ValueJSON)
	}
	change := behavior.Change{Key: in.Key, Delete: in.Value == nil}
	if !change.Delete {
		value, err := parseText("value_json", in.Value)
		if fault.Is(err, behavior.CodeValidation) {
			return nil, err
		} else if err != nil {
			return nil, fault.New(behavior.CodeValidation, "value_json is not JSON: %w", err).WithRemedy("Put text in double quotes, or send it as value.")
		}
		change.Value = jsjson.Plain(value)
	}
	x, err := p.EditBlackboard(ctx, in.ExecutionID, in.Action, func(*jsjson.Object) []behavior.Change { return []behavior.Change{change} })
	return engine.Blackboard(x), err
}

func deleteKey(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	if in.Key == "" {
		return nil, in.needs("key")
	}
	var existed bool
	x, err := p.EditBlackboard(ctx, in.ExecutionID, in.Action, func(board *jsjson.Object) []behavior.Change {
		if _, existed = board.Get(in.Key); !existed {
			return nil
		}
		return []behavior.Change{{Key: in.Key, Delete: true}}
	})
	return jsjson.NewObject("success", existed, "key", in.Key, "remaining_keys", append([]string{}, engine.Blackboard(x).Keys()...)), err
}

func listKeys(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	x, err := p.Execution(ctx, in.ExecutionID)
	keys, entries := []string{}, []any{}
	for key, value := range engine.Blackboard(x).All() {
		if key == behavior.LocksKey {
			continue
		}
		kind := jsjson.TypeName(value)
		if value == nil {
			kind = "object" // as JavaScript's typeof has it
		}
		keys, entries = append(keys, key), append(entries, jsjson.NewObject("key", key, "type", kind))
	}
	return jsjson.NewObject("keys", keys, "count", len(keys), "entries", entries), err
}

type leaseReply struct {
	Success   bool   `json:"success"`
	Message   string `json:"message"`
	ExpiresAt string `json:"expires_at,omitempty"`
}

func lease(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	if in.Key == "" {
		return nil, in.needs("key")
	}
	var reply leaseReply
	_, err := p.EditBlackboard(ctx, in.ExecutionID, in.Action, func(board *jsjson.Object) []behavior.Change {
		locks := cmp.Or(jsjson.Field[*jsjson.Object](board, behavior.LocksKey), &jsjson.Object{})
		if reply = decideLease(locks, in, time.Now()); !reply.Success {
			return nil
		}
		return []behavior.Change{{Key: behavior.LocksKey, Value: jsjson.Plain(locks)}}
	})
	return reply, err
}

// decideLease changes locks if the request succeeds.
func decideLease(locks *jsjson.Object, in blackboardArgs, now time.Time) leaseReply {
	agent, held := cmp.Or(in.AgentID, "agent"), jsjson.Field[*jsjson.Object](locks, in.Key)
	holder, expiry := jsjson.Field[string](held, "agent_id"), leaseExpiry(held)
	switch releasing := in.Mode == "release"; {
	case releasing && holder != agent:
		return leaseReply{Message: fmt.Sprintf("%s holds no lease on %s", agent, in.Key)}
	case releasing:
		locks.Delete(in.Key)
		return leaseReply{Success: true, Message: fmt.Sprintf("%s released %s", agent, in.Key)}
	case holder != agent && now.Before(expiry):
		return leaseReply{Message: fmt.Sprintf("%s is leased to %s", in.Key, holder), ExpiresAt: store.Timestamp(expiry)}
	}
	expiresAt := store.Timestamp(now.Add(milliseconds(1000 * cmp.Or(in.DurationSeconds, defaultLeaseSeconds))))
	locks.Set(in.Key, jsjson.NewObject("agent_id", agent, "expires_at", expiresAt))
	return leaseReply{Success: true, Message: fmt.Sprintf("%s is leased to %s", in.Key, agent), ExpiresAt: expiresAt}
}

// leaseExpiry reads a timestamp or epoch milliseconds. Anything else has long expired.
func leaseExpiry(held *jsjson.Object) time.Time {
	if ms := jsjson.Field[json.Number](held, "expires_at"); ms != "" {
		return time.UnixMilli(int64(jsjson.Float(ms)))
	}
	expiry, _ := time.Parse(time.RFC3339, jsjson.Field[string](held, "expires_at"))
	return expiry
}

func ingestSlice(ctx context.Context, p *engine.Project, in blackboardArgs) (any, error) {
	if in.Payload == nil {
		return nil, in.needs("payload")
	}
	kind, ttl, now := cmp.Or(in.SliceType, "spatial"), *cmp.Or(in.TTLMs, new(defaultSliceTTLMs)), time.Now()
	ingestedAt, expiresAt := store.Timestamp(now), store.Timestamp(now.Add(milliseconds(ttl)))
	changes := slices.Concat(engine.Changes(in.Payload),
		[]behavior.Change{{Key: "_ingested_at", Value: ingestedAt}, {Key: "_expires_at", Value: expiresAt}, {Key: "_ttl_ms", Value: ttl}})
	keys := make([]string, len(changes))
	for i := range changes {
		keys[i] = kind + "." + changes[i].Key
		changes[i].Key = keys[i]
	}
	_, err := p.EditBlackboard(ctx, in.ExecutionID, in.Action, func(*jsjson.Object) []behavior.Change { return changes })
	// The original leaves _ttl_ms out of keys_updated.
	return jsjson.NewObject("success", true, "slice_type", kind, "keys_updated", keys[:len(keys)-1],
		"ingested_at", ingestedAt, "ttl_ms", ttl, "expires_at", expiresAt), err
}
