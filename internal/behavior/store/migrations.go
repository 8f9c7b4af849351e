package store

// migrations are applied in order, each once and in one transaction. Add to the
// end; never edit one that has shipped.
var migrations = []string{
	// 1: behavior-mcp's tables, which a database may already have.
	`CREATE TABLE IF NOT EXISTS schema_meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
	INSERT INTO schema_meta (key, value) SELECT 'version', '1'
		WHERE NOT EXISTS (SELECT 1 FROM schema_meta WHERE key = 'version');

	CREATE TABLE IF NOT EXISTS behavior_definitions (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		name TEXT NOT NULL, version INTEGER NOT NULL DEFAULT 1, description TEXT,
		tree_json TEXT NOT NULL, tree_hash TEXT NOT NULL, is_active INTEGER NOT NULL DEFAULT 1,
		metadata_json TEXT, client_request_id TEXT, created_at TEXT NOT NULL,
		UNIQUE (project, name, version));

	CREATE TABLE IF NOT EXISTS execution_state (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		behavior_name TEXT NOT NULL, behavior_version INTEGER NOT NULL DEFAULT 1,
		session_id TEXT, intention_id TEXT, status TEXT NOT NULL DEFAULT 'idle', active_node_path TEXT,
		blackboard_json TEXT NOT NULL DEFAULT '{}', current_tick INTEGER NOT NULL DEFAULT 0,
		tick_rate_hz INTEGER NOT NULL DEFAULT 60, duration_ms INTEGER NOT NULL DEFAULT 0,
		stuck_score REAL NOT NULL DEFAULT 0, error TEXT, metadata_json TEXT,
		created_at TEXT NOT NULL, updated_at TEXT NOT NULL);

	CREATE TABLE IF NOT EXISTS triggers (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		name TEXT NOT NULL, behavior_name TEXT NOT NULL, condition_type TEXT NOT NULL,
		condition_params_json TEXT NOT NULL, priority REAL NOT NULL DEFAULT 0.5,
		cooldown_ms INTEGER NOT NULL DEFAULT 1000, last_fired_at TEXT, is_enabled INTEGER NOT NULL DEFAULT 1,
		metadata_json TEXT, created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
		UNIQUE (project, name));

	CREATE TABLE IF NOT EXISTS execution_metrics (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		execution_id TEXT NOT NULL REFERENCES execution_state (id) ON DELETE CASCADE,
		session_id TEXT, intention_id TEXT, behavior_name TEXT NOT NULL, status TEXT NOT NULL,
		tick_count INTEGER NOT NULL DEFAULT 0, duration_ms INTEGER NOT NULL DEFAULT 0,
		avg_tick_ms REAL NOT NULL DEFAULT 0, max_tick_ms REAL NOT NULL DEFAULT 0,
		stuck_count INTEGER NOT NULL DEFAULT 0, interrupt_count INTEGER NOT NULL DEFAULT 0,
		category_metrics_json TEXT, created_at TEXT NOT NULL);

	CREATE TABLE IF NOT EXISTS recordings (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		execution_id TEXT NOT NULL REFERENCES execution_state (id) ON DELETE CASCADE,
		behavior_name TEXT NOT NULL, total_frames INTEGER NOT NULL DEFAULT 0, frames_json TEXT NOT NULL,
		duration_ms INTEGER NOT NULL DEFAULT 0, metadata_json TEXT, created_at TEXT NOT NULL);

	CREATE TABLE IF NOT EXISTS events (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		entity_id TEXT NOT NULL, entity_type TEXT NOT NULL, action TEXT NOT NULL,
		prev_hash TEXT NOT NULL, hash TEXT NOT NULL, details_json TEXT, timestamp TEXT NOT NULL);

	CREATE TABLE IF NOT EXISTS snapshots (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		name TEXT NOT NULL, description TEXT, data_json TEXT NOT NULL, created_at TEXT NOT NULL,
		UNIQUE (project, name));

	CREATE TABLE IF NOT EXISTS outcome_spool (
		id TEXT PRIMARY KEY, project TEXT NOT NULL,
		behavior_name TEXT NOT NULL, execution_id TEXT, session_id TEXT, node_id TEXT NOT NULL,
		action_type TEXT NOT NULL, parameters_json TEXT NOT NULL DEFAULT '{}', status TEXT NOT NULL,
		duration_ms REAL NOT NULL DEFAULT 0, tick INTEGER NOT NULL DEFAULT 0,
		synced INTEGER NOT NULL DEFAULT 0, timestamp TEXT NOT NULL);`,

	// 2: the extra tables that ticking needs. behavior-mcp's tables gain no columns.
	`CREATE TABLE execution_trees (
		execution_id TEXT PRIMARY KEY REFERENCES execution_state (id) ON DELETE CASCADE,
		definitions_json TEXT NOT NULL);

	CREATE TABLE execution_loads (
		execution_id TEXT PRIMARY KEY REFERENCES execution_state (id) ON DELETE CASCADE,
		client_request_id TEXT, set_keys_json TEXT NOT NULL, initial_json TEXT NOT NULL);

	CREATE TABLE recording_chunks (
		seq INTEGER PRIMARY KEY,
		execution_id TEXT NOT NULL REFERENCES execution_state (id) ON DELETE CASCADE,
		size INTEGER NOT NULL, data BLOB NOT NULL);

	CREATE TABLE recording_data (
		recording_id TEXT PRIMARY KEY REFERENCES recordings (id) ON DELETE CASCADE,
		data BLOB NOT NULL);

	CREATE INDEX ethogram_chunks ON recording_chunks (execution_id, seq, size);
	CREATE INDEX ethogram_requests ON execution_loads (client_request_id);
	CREATE INDEX ethogram_definitions ON behavior_definitions (name, version);
	CREATE INDEX ethogram_executions_created ON execution_state (created_at);
	CREATE INDEX ethogram_executions_status ON execution_state (status);
	CREATE INDEX ethogram_metrics ON execution_metrics (execution_id);
	CREATE INDEX ethogram_recordings ON recordings (execution_id);
	CREATE INDEX ethogram_events ON events (project);
	CREATE INDEX ethogram_spool ON outcome_spool (synced);`,

	// 3: the name that a load asked for, which a swap does not change, and an index for each list's order.
	`ALTER TABLE execution_loads ADD COLUMN loaded_name TEXT;
	UPDATE execution_loads SET loaded_name = (SELECT behavior_name FROM execution_state WHERE id = execution_id);

	DROP INDEX ethogram_definitions;
	CREATE INDEX ethogram_definitions ON behavior_definitions (name, version DESC);
	CREATE INDEX ethogram_definitions_requested ON behavior_definitions (client_request_id) WHERE client_request_id IS NOT NULL;
	CREATE INDEX ethogram_metrics_created ON execution_metrics (created_at);
	CREATE INDEX ethogram_recordings_created ON recordings (created_at);`,

	// 4: runs of trials.
	`CREATE TABLE trials (
		id TEXT PRIMARY KEY, behavior_name TEXT NOT NULL, status TEXT NOT NULL, finished INTEGER NOT NULL, planned INTEGER NOT NULL,
		verdict TEXT NOT NULL, owner TEXT NOT NULL, created_at TEXT NOT NULL, report_json TEXT NOT NULL);`,

	// 5: which executions are trials, since those are listed and pruned separately.
	`ALTER TABLE execution_loads ADD COLUMN trials_id TEXT;
	CREATE INDEX ethogram_trials ON execution_loads (trials_id, execution_id) WHERE trials_id IS NOT NULL;`,
}
