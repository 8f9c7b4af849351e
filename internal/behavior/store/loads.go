package store

import "context"

// Parameters is what resetting an execution's parameters needs to know.
type Parameters struct {
	InitialJSON string   // the object given at load
	SetKeys     []string // the keys that were set since
}

// RequestedExecution returns the id of the execution of a behavior that a client's request started, or "".
func (r reader) RequestedExecution(ctx context.Context, behaviorName, requestID string) (string, error) {
	id, _, err := first(ctx, r, column[string], `SELECT id FROM execution_loads JOIN execution_state ON id = execution_id
		WHERE client_request_id = ? AND behavior_name = ?`, requestID, behaviorName)
	return id, err
}

// Parameters returns an execution's parameters. For one of the original's, they are its blackboard.
func (r reader) Parameters(ctx context.Context, id string) (Parameters, error) {
	p, _, err := first(ctx, r, func(p *Parameters) []any { return []any{&p.InitialJSON, jsonColumn{&p.SetKeys}} },
		`SELECT coalesce(initial_json, blackboard_json), set_keys_json FROM execution_state LEFT JOIN execution_loads ON id = execution_id WHERE id = ?`, id)
	return p, err
}

// PutLoad stores an execution's parameters and, the first time, the client's request that started it.
func (t *Tx) PutLoad(id, requestID string, p Parameters) error {
	return t.exec(`INSERT INTO execution_loads (execution_id, client_request_id, set_keys_json, initial_json) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT (execution_id) DO UPDATE SET set_keys_json = ?3, initial_json = ?4`, id, Optional(requestID), encode(p.SetKeys), p.InitialJSON)
}
