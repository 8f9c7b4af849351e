stdio: behavior run --root .
http: behavior view --root .
made: [.behavior-mcp]
vary: [_suggestions]

make:
  - {run: behavior init --root .}
  - tool: manage_behaviors
    args: {action: register, name: forage, tree: {type: action, name: idle}}
  # Every type of node, since a recording replays only while each of them decides as it did.
  - tool: manage_behaviors
    args:
      action: register
      name: forage
      description: Gathers until the basket is full.
      tree:
        type: sequence
        parameters: {memory: true}
        children:
          - {type: action, name: log, parameters: {message: setting out}}
          - {type: repeater, parameters: {count: 3}, children: [{type: action, name: gather}]}
          - type: parallel
            parameters: {success_count: 1}
            children:
              - {type: action, name: sleep, parameters: {ms: 40}}
              - {type: action, name: wait, parameters: {ticks: 1000}}
          - type: selector
            parameters: {memory: true}
            children:
              - {type: timeout, parameters: {timeout_ms: 30}, children: [{type: action, name: sleep, parameters: {ms: 5000}}]}
              - {type: retry, parameters: {attempts: 2}, children: [{type: condition, name: hp_below, parameters: {threshold: 1}}]}
              - {type: cooldown, parameters: {ms: 1000}, children: [{type: subtree, parameters: {name: forage, version: 1}}]}
          - {type: inverter, children: [{type: condition, name: blackboard_check, parameters: {key: place, expected: home}}]}
          - type: guard
            name: expr
            parameters: {expr: resource_count >= 3}
            children: [{type: action, name: set, parameters: {key: basket, value: {$expr: 'place + " " + string(resource_count)'}}}]
          - {type: action, name: finish}
  - {tool: manage_behaviors, args: {action: register, name: rest, tree: {type: action, name: set, parameters: {key: hp, value: 100}}}}
  - tool: register_trigger
    args: {action: register, name: tired, behavior_name: rest, condition_type: expr, condition_params: {expr: hp < 30}, priority: 0.9, applies_to: [forage]}
  - tool: register_trigger
    args: {action: register, name: wasps, behavior_name: flee_and_heal, condition_type: enemy_proximity, condition_params: {radius: 2}, while: true, cooldown_ms: 250}
  - {tool: register_trigger, args: {action: disable, name: wasps}}
  - tool: load_behavior
    args: {action: load, behavior_name: forage, parameters: {hp: 20, place: Wiese 🌼}, session_id: morning, client_request_id: first}
    save: {offline: content.0.text.id}
  - {tool: get_status, args: {action: wait}}
  - {tool: get_status, args: {action: wait}}
  - {tool: replay_recording, args: {action: capture, execution_id: '${offline}', name: a-good-day}, save: {recording: content.0.text.id}}
  - {tool: manage_runtime_db, args: {action: snapshot, name: morning, description: Before the page was played.}}
  - {tool: manage_runtime_db, args: {action: audit}, save: {checkpoint: content.0.text.checkpoint}}

  # A swap, a pause, a write from outside and an abort.
  - {tool: load_behavior, args: {action: load, behavior_name: forage, behavior_version: 1, parameters: {hp: 50}}, save: {steered: content.0.text.id}}
  - {tool: get_status, args: {action: wait, timeout_ms: 50}}
  - {tool: manage_blackboard, args: {action: set, execution_id: '${steered}', key: route, value: {via: [1, 2.5]}}}
  - {tool: abort_behavior, args: {action: pause}}
  - {tool: abort_behavior, args: {action: resume}}
  - {tool: load_behavior, args: {action: swap, behavior_name: combat_kite, parameters: {enemy_distance: 9}}}
  - {tool: get_status, args: {action: wait, timeout_ms: 50}}
  - {tool: abort_behavior, args: {action: abort, reason: Enough.}}

  - {run: 'behavior play sample:form --root . --json', save: {form: output.id}}
  - {run: 'behavior play sample:game --root . --for 2s --json', save: {game: output.id}}
  - {tool: register_trigger, args: {action: remove, name: wasps}}
  - {tool: register_trigger, args: {action: register, name: alarm, behavior_name: rest, condition_type: semantic, condition_params: {key: alarm}}}

read:
  - {rpc: initialize, args: {protocolVersion: '2025-06-18', capabilities: {}, clientInfo: {name: old, version: '1'}}, reworded: true}
  - {run: 'behavior replay ${offline} --root . --json', reworded: true}
  - {run: 'behavior replay ${steered} --root . --json', reworded: true}
  - {run: 'behavior replay ${recording} --root . --json', reworded: true}
  - {run: 'behavior replay ${form} --root . --json', reworded: true}
  - {run: 'behavior replay ${game} --root . --json', reworded: true}
  - {tool: replay_recording, args: {action: replay, execution_id: '${form}'}, reworded: true}
  - {tool: replay_recording, args: {action: replay, recording_id: '${recording}', behavior_name: rest}, reworded: true}
  - {tool: replay_recording, args: {action: list}}
  - {tool: replay_recording, args: {action: get, recording_id: '${recording}'}}
  - {tool: replay_recording, args: {action: get, execution_id: '${game}', offset: 5, limit: 3}}
  - {tool: manage_behaviors, args: {action: list}}
  - {tool: manage_behaviors, args: {action: get, name: forage}}
  - {tool: manage_behaviors, args: {action: get, name: forage, version: 1}}
  - {tool: register_trigger, args: {action: list}}
  - {tool: get_status, args: {action: history}}
  - {tool: get_status, args: {action: tree_state, execution_id: '${offline}'}}
  - {tool: manage_blackboard, args: {action: get, execution_id: '${steered}'}}
  - {tool: manage_blackboard, args: {action: list, execution_id: '${offline}'}}
  - {tool: set_parameters, args: {action: get, execution_id: '${offline}'}}
  - {tool: get_metrics, args: {action: history}}
  - {tool: get_metrics, args: {action: aggregate}}
  - {tool: get_metrics, args: {action: compare, behavior_name: forage}}
  - {tool: get_metrics, args: {action: spool}}
  - {tool: manage_runtime_db, args: {action: stats}}
  - {tool: manage_runtime_db, args: {action: audit, checkpoint: '${checkpoint}', limit: 100}}
  - {tool: manage_runtime_db, args: {action: diff}}
  - {tool: manage_runtime_db, args: {action: diff, name: morning}}
  - {tool: manage_runtime_db, args: {action: doctor}, reworded: true, grows: true}
  - {tool: manage_behaviors, args: {action: catalog}, reworded: true, grows: true, vary: [description, required]}
  - {tool: manage_behaviors, args: {action: simulate, name: forage, parameters: {hp: 90, place: field}}, reworded: true}
  - {tool: manage_behaviors, args: {action: get, name: absent}, reworded: true}
  - {run: 'behavior inspect ${offline} --root . --json', vary: [behaviors]}
  - {run: 'behavior audit --root . --checkpoint ${checkpoint}'}
  - {run: behavior doctor --root . --json, vary: [reports]}
  - {run: behavior play combat_kite --root . --frames frames.jsonl --json, reworded: true}

  - {rpc: resources/list, reworded: true, grows: true}
  - {rpc: resources/templates/list, reworded: true, grows: true}
  - {rpc: resources/read, args: {uri: 'runtime:///health'}}
  - {rpc: resources/read, args: {uri: 'pv://docs/abort_behavior'}, reworded: true, vary: [inputSchema]}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/status'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/active_tree'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/blackboard'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/watchdog'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/behaviors'}, reworded: true, grows: true}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/triggers'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/metrics'}}
  - {rpc: resources/read, args: {uri: 'runtime:///meadow/recordings'}}
  - {rpc: prompts/list, reworded: true, grows: true}
  - {rpc: prompts/get, args: {name: behavior-design, arguments: {goal: Gather, environment: Meadow}}, reworded: true}
  - {rpc: prompts/get, args: {name: debug-stuck, arguments: {execution_id: '${offline}'}}, reworded: true}
  - {rpc: prompts/get, args: {name: optimize-behavior, arguments: {behavior_name: forage}}, reworded: true}
  - {rpc: prompts/get, args: {name: trigger-design, arguments: {behavior_name: rest, emergency_condition: Wasps}}, reworded: true}

  - {http: GET /}
  - {http: 'GET /executions/${game}?tick=10'}
  - {http: 'GET /parts?id=${offline}'}
  - {http: GET /styles.css}
  - {http: GET /app.js}

  # The database still takes changes, and its audit log goes on.
  - {tool: load_behavior, args: {action: load, behavior_name: forage, client_request_id: first}, reworded: true}
  - {tool: manage_behaviors, args: {action: synthesize, name: stroll, steps: [patrol, idle]}}
  - {tool: get_metrics, args: {action: drain_spool, limit: 1}}
  - {tool: manage_runtime_db, args: {action: restore, name: morning}}
  - {tool: register_trigger, args: {action: list}}
  - {tool: manage_runtime_db, args: {action: audit, checkpoint: '${checkpoint}'}, vary: [proof, total_events]}
  - {http: POST /stop}
  - {tool: load_behavior, args: {action: load, behavior_name: forage}, reworded: true}
  - {run: behavior stop --root . --reset}
