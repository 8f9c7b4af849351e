package store

import "context"

// Parameters is what resetting an execution's parameters needs to know.
type Parameters struct {
	InitialJSON string   // the object given at load
	SetKeys     []string // the keys that were set since
}

// RequestedExecution returns the id of the execution that a client's request to load a behavior started, or "".
func (r Reader) RequestedExecution(ctx context.Context, behaviorName, requestID string) (string, error) {
	id, _, err := first(ctx, r, column[string], `SELECT execution_id FROM execution_loads WHERE client_request_id = ? AND loaded_name = ?`,
		requestID, behaviorName)
	return id, err
}

// Parameters returns an execution's parameters. If behavior-mcp stored the execution, its blackboard serves as the
// initial parameters.
func (r Reader) Parameters(ctx context.Context, id string) (Parameters, error) {
	p, _, err := first(ctx, r, func(p *Parameters) []any { return []any{&p.InitialJSON, jsonColumn{&p.SetKeys}} },
		`SELECT coalesce(initial_json, blackboard_json), set_keys_json
			FROM execution_state LEFT JOIN execution_loads ON id = execution_id WHERE id = ?`, id)
	return p, err
}

// PutLoad notes how a new execution was loaded: by which request, if any, and with which parameters.
func (t *Tx) PutLoad(x Execution, requestID string) error {
	return t.exec(`INSERT INTO execution_loads (execution_id, client_request_id, loaded_name, set_keys_json, initial_json, trials_id)
		VALUES (?, ?, ?, '[]', ?, ?)`, x.ID, Optional(requestID), x.BehaviorName, x.BlackboardJSON, Optional(x.State.TrialsID))
}

// PutParameters stores an execution's parameters.
func (t *Tx) PutParameters(id string, p Parameters) error {
	return t.exec(`INSERT INTO execution_loads (execution_id, set_keys_json, initial_json) VALUES (?1, ?2, ?3)
		ON CONFLICT (execution_id) DO UPDATE SET set_keys_json = ?2, initial_json = ?3`, id, encode(p.SetKeys), p.InitialJSON)
}
