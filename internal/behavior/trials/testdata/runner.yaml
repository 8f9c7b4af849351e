# For wayou/t-rex-runner: jumps when the next obstacle is within `margin` frames.
type: selector
children:
  - type: guard
    name: expr
    parameters: {expr: rex.crashed}
    children: [{type: action, name: finish}]
  - type: guard
    name: expr
    parameters: {expr: "!rex.playing || !rex.jumping && rex.gap < margin * rex.speed"}
    children: [{type: action, name: key_hold, parameters: {key: Space}}]
  - type: guard
    name: expr
    parameters: {expr: rex.rising}
    children: [{type: action, name: key_hold, parameters: {key: Space}}]
  - {type: action, name: idle}
