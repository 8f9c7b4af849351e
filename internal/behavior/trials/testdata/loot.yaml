type: sequence
parameters: {memory: true}
children:
  - {type: action, name: key_press, parameters: {key: e}}
  - {type: action, name: sleep, parameters: {ms: {$expr: pause}}}
