# What 0.2.0 added: short trees, locators, the stepped clock and trials.
stdio: behavior run --root .
http: behavior view --root .
made: [.behavior-mcp] # shard-1.json and shard-2.json are what `behavior trials --shard N/2 --json` printed
vary: [_suggestions]

make:
  - {run: behavior init --root .}
  - tool: manage_behaviors
    args:
      action: register
      name: order
      tree: {steps: [{type: {selector: label=Count, text: {$expr: count}}}, {click: 'role=button[name="Send"]'}, finish]}
  - {run: 'behavior play count.yaml --root . --json', save: {count: output.id}}
  - {run: 'behavior play sample:form --root . --seed 7 --json', save: {form: output.id}}
  - run: behavior trials sample:game --root . --seeds 1-2 --for 1s --score ticks --vary margin=1,2 --unthrottled --json
    save: {trials: output.trials_id, trial: output.variants.0.trials.0.execution_id}

read:
  - {run: 'behavior replay ${count} --root . --tree count.yaml --json', reworded: true}
  - {run: 'behavior replay ${form} --root . --json', reworded: true}
  - {run: 'behavior replay ${trial} --root . --json', reworded: true}
  - {tool: get_status, args: {action: trials, trials_id: '${trials}'}, reworded: true}
  - {run: behavior trials --merge shard-1.json shard-2.json --json, reworded: true}
  - {tool: manage_behaviors, args: {action: get, name: order}}
  - {tool: manage_blackboard, args: {action: get, execution_id: '${count}'}}
  - {tool: manage_behaviors, args: {action: catalog, brief: true}, reworded: true, grows: true}
  - {tool: manage_runtime_db, args: {action: doctor}, reworded: true, grows: true}
  - {http: GET /}
