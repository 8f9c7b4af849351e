steps:
  - read: {selector: "#query", into: query}
  - set: {key: way, value: {$expr: 'capture(query, `left|right|up|down`)'}}
  - drag:
      selector: circle
      dx: {$expr: '{left: -15, right: 15}[way] ?? 0'}
      dy: {$expr: '{up: -15, down: 15}[way] ?? 0'}
  - click: role=button[name="Submit"]
