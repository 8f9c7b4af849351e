steps:
  - set: {key: range, value: [0, 9]}
  - repeater:
      - set: {key: guess, value: {$expr: floor(mean(range))}}
      - type: {selector: input, text: {$expr: string(guess)}}
      - click: role=button[name="Submit"]
      - read: {selector: "#feedback", into: hint}
      - set: {key: range, value: {$expr: 'hint contains "higher" ? [guess + 1, range[1]] : [range[0], guess - 1]'}}
