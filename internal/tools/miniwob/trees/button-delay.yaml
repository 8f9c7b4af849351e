steps:
  - read: {selector: "#query", into: query}
  - set: {key: seconds, value: {$expr: 'capture(query, `\d+`)'}}
  - click: role=button[name="ONE"]
  - sleep: {$expr: int(seconds) * 1000 - 50}
  - click: role=button[name="TWO"]
