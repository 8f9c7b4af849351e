# For gabrielecirulli/2048: goes round the arrows.
type: sequence
parameters: {memory: true}
children:
  - {type: action, name: key_press, parameters: {key: ArrowLeft, ms: 50}}
  - {type: action, name: key_press, parameters: {key: ArrowDown, ms: 120}}
  - {type: action, name: key_press, parameters: {key: ArrowRight}}
  - {type: action, name: key_press, parameters: {key: ArrowDown, ms: 300}}
