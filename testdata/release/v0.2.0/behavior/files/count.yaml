steps:
  - set: {key: order, value: {$expr: 'capture("3 of Tea", `(?P<count>\d+) of (?P<name>.+)`)'}}
  - selector:
      - {guard: order.name == "Milk", do: {finish: failed}}
      - wait: {ticks: 2}
  - finish
