stdio: notebook serve --stdio --dir notebook --client keeper
http: notebook serve --dir notebook --port 0
made: [notebook]
vary: [updated_at, created_dirs]

make:
  - tool: bootstrap
  - tool: write_proposal
    args:
      frontmatter: {id: weigh-weekly, title: Weigh the hives weekly, proposal_kind: tool_adoption, proposed_by: research, proposed_at: '2026-03-01T10:00:00Z'}
      body: "A scale shows a nectar flow before the frames do.\n"
  - tool: write_proposal
    args:
      mode: update
      frontmatter:
        {id: weigh-weekly, title: Weigh the hives weekly, proposal_kind: tool_adoption, proposed_by: research, proposed_at: '2026-03-01T10:00:00Z',
         test_cost: cheap, related_pages: [hives/scale], apiary: {name: Süd, hives: 12}}
      body: "# Observation\n\nA scale shows a nectar flow before the frames do. 🐝\n\n- [ ] Buy a scale\n"
  - tool: write_experiment
    args: {proposal_id: weigh-weekly, input: Six weeks of weights, result: Two flows were missed, run_timestamp: '2026-04-12T08:30:00.25+02:00',
           outcome: failed, metrics: {flows_seen: 0.5}, links_to_proposal: proposals/research/weigh-weekly.md}
  - {tool: update_proposal_status, args: {id: weigh-weekly, status: rejected, test_status: failed}}
  - tool: write_proposal
    args:
      frontmatter: {id: weigh-daily, title: 'Plan B: weigh daily', proposal_kind: schema_addition, proposed_by: research, proposed_at: '2026-04-13'}
      body: "A flow can be over within a week. The scale ends each weight with \0.\n" # a NUL is stored as it is
  - {tool: supersede_proposal, args: {old_id: weigh-weekly, new_id: weigh-daily}}
  - {tool: write_experiment, args: {proposal_id: weigh-daily, input: Four weeks of weights, result: Every flow was seen, run_timestamp: '2026-05-11T06:00:00Z', outcome: passed}}
  - {tool: add_gap, args: {query: 'How often must a hive be weighed?', why: It decides which scale to buy, source: hives/scale}, save: {answered: content.0.text.gap_id}}
  - {tool: add_gap, args: {query: 'Does rain skew the weight?', why: "The lids soak\0"}, save: {open: content.0.text.gap_id}}
  - {tool: resolve_gap, args: {gap_id: '${answered}', answer: "Daily.\n\nA week hides a short flow.", proposal_id: weigh-daily}}

read:
  - {rpc: initialize, args: {protocolVersion: '2025-06-18', capabilities: {}, clientInfo: {name: old, version: '1'}}, reworded: true}
  - {tool: status, reworded: true}
  - {tool: list_proposals}
  - {tool: list_proposals, args: {system: research, status: rejected, kind: tool_adoption, limit: 1, since: '2026-01-01'}}
  - {tool: read_proposal, args: {id: weigh-weekly}, save: {revision: content.0.text.revision}}
  - {tool: read_proposal, args: {id: weigh-daily}}
  - {tool: read_proposal, args: {id: absent}, reworded: true}
  - {tool: list_experiments}
  - {tool: read_experiment, args: {proposal_id: weigh-weekly, run_timestamp: '2026-04-12T06:30:00.25Z'}}
  - {tool: list_gaps}
  - {tool: read_dossier, args: {id: weigh-weekly}}
  - {tool: read_dossier, args: {id: weigh-daily}}
  - {tool: read_history, args: {id: weigh-weekly}, save: {a: content.0.text.versions.0.revision, b: content.0.text.versions.3.revision}}
  - {tool: read_history, args: {id: weigh-weekly, revision: '${a}'}}
  - {tool: read_history, args: {id: weigh-weekly, revision: '${b}'}}
  - {tool: search_notebook, args: {query: flow}, reworded: true, grows: true}
  - {run: notebook doctor --dir notebook --json, reworded: true, grows: true}
  - {run: notebook list --dir notebook --json}
  - {run: notebook show weigh-daily --dir notebook --json}
  - {run: notebook search --dir notebook --json --type gap rain, reworded: true}
  - {run: notebook init --dir notebook --json}
  - {run: notebook service systemd --dir notebook}

  - {http: GET /}
  - {http: GET /proposals}
  - {http: GET /proposals/weigh-weekly}
  - {http: GET /gaps}
  - {http: GET /answers/9b98c896b6672632}
  - {http: 'GET /search?q=flow'}
  - {http: GET /docs}
  - {http: GET /redoc}
  - {http: GET /openapi.json, reworded: true, grows: true}
  - {http: GET /health}
  - {http: GET /admin/version}
  - {http: GET /styles.css}
  - {http: GET /app.js}
  - {http: GET /favicon.ico}
  - {http: GET /absent}
  - {http: POST /mcp, args: {jsonrpc: '2.0', id: 1, method: ping}}
  - {http: POST /sse, args: {jsonrpc: '2.0', id: 1, method: ping}}
  - {http: POST /sse/, args: {jsonrpc: '2.0', id: 1, method: ping}}

  # The notebook still takes writes, and its history goes on.
  - {tool: bootstrap}
  - {tool: update_proposal_status, args: {id: weigh-weekly, status: superseded, expected_revision: '${revision}'}}
  - {tool: update_proposal_status, args: {id: weigh-weekly, status: applied, expected_revision: '${revision}'}, reworded: true}
  - {tool: read_history, args: {id: weigh-weekly}}
  - {tool: write_proposal, args: {frontmatter: {id: cover, title: Cover, proposal_kind: orphan, proposed_by: research, proposed_at: '2026-06-01'}}}
  - {tool: supersede_proposal, args: {old_id: weigh-daily, new_id: cover}}
  - {tool: write_experiment, args: {proposal_id: cover, input: Rain, result: Dry, run_timestamp: '2026-06-02T00:00:00Z'}}
  - {tool: add_gap, args: {query: 'how often must a hive be weighed?'}}
  - {tool: remove_gap, args: {gap_id: '${answered}'}}
  - {tool: resolve_gap, args: {gap_id: '${open}', answer: By 200 g.}}
  - {run: notebook doctor --dir notebook --json, reworded: true, grows: true}
