type: sequence
parameters: {memory: true}
children:
  - {type: action, name: key_press, parameters: {key: a, ms: 100}}
  - {type: action, name: mouse_move, parameters: {x: 30, y: 200}}
  - {type: action, name: sleep, parameters: {ms: 500}}
  - {type: action, name: click, parameters: {selector: "#next"}}
  - {type: action, name: key_press, parameters: {key: b}}
  - {type: action, name: sleep, parameters: {ms: 100}}
  - {type: action, name: finish}
