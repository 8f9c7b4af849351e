# What 0.2.0 added: the order of work, claims, a run's provenance, retractions and comparisons.
stdio: notebook serve --stdio --dir notebook --client keeper
http: notebook serve --dir notebook --port 0
made: [notebook]
vary: [updated_at, created_dirs, expires_at, claimed_at, retracted_at, interval] # the last digits of an interval depend on the processor

make:
  - tool: bootstrap
  - tool: write_proposal
    args:
      frontmatter: {id: wrap, title: Wrap the hives, proposal_kind: tool_adoption, proposed_by: research, proposed_at: '2026-10-01', tags: [winter], priority: 1}
  - tool: write_proposal
    args:
      frontmatter: {id: feed, title: Feed fondant, proposal_kind: tool_adoption, proposed_by: research, proposed_at: '2026-10-02', tags: 'winter, food', priority: high, depends_on: [wrap]}
  - {tool: write_experiment, args: {proposal_id: wrap, input: A, result: Warm, run_timestamp: '2026-11-01T00:00:00Z', metrics: {kg: 14}, params: {seed: 1}, commit: 4af1d30, dirty: true, artifacts: [scale/1.csv]}}
  - {tool: write_experiment, args: {proposal_id: wrap, input: B, result: Warm, run_timestamp: '2026-11-02T00:00:00Z', metrics: {kg: 15.5}, params: {seed: 2}}}
  - {tool: write_experiment, args: {proposal_id: wrap, input: C, result: Tipped over, run_timestamp: '2026-11-03T00:00:00Z', metrics: {kg: 0}, params: {seed: 3}}}
  - {tool: write_experiment, args: {proposal_id: feed, input: A, result: Fed, run_timestamp: '2026-11-01T00:00:00Z', metrics: {kg: 12}, params: {seed: 1}}}
  - {tool: write_experiment, args: {proposal_id: feed, input: B, result: Fed, run_timestamp: '2026-11-02T00:00:00Z', metrics: {kg: 13}, params: {seed: 2}}}
  - {tool: retract_experiment, args: {proposal_id: wrap, run_timestamp: '2026-11-03T00:00:00Z', reason: The scale fell over}}
  - {tool: claim_proposal, args: {id: wrap, owner: first, ttl_seconds: 1}}
  - {run: behavior play pause.yaml --root . --once} # so that the claim has expired in every later read

read:
  - {tool: list_proposals, args: {ready: true}}
  - {tool: list_proposals, args: {tag: food}}
  - {tool: list_experiments, args: {include_metrics: true}}
  - {tool: read_experiment, args: {proposal_id: wrap, run_timestamp: '2026-11-01T00:00:00Z'}}
  - {tool: read_experiment, args: {proposal_id: wrap, run_timestamp: '2026-11-03T00:00:00Z'}}
  - {tool: compare_experiments, args: {metric: kg, goal: max, baseline: feed}, reworded: true}
  - {run: notebook compare kg --dir notebook --goal max --group-by seed --json, reworded: true}
  - {run: notebook doctor --dir notebook --json, reworded: true, grows: true}
  - {http: 'GET /compare?metric=kg'}
  - {tool: claim_proposal, args: {id: wrap, owner: second}}
  - {tool: claim_proposal, args: {id: wrap, owner: first, action: renew}, reworded: true}
  - {tool: claim_proposal, args: {id: wrap, owner: second, action: release}}
