steps:
  - read: {selector: "#query", into: query}
  - set: {key: date, value: {$expr: 'capture(query, `(\d+)/(\d+)/(\d+)`)'}}
  - type: {selector: input, text: {$expr: 'join([date[2], date[0], date[1]], "-")'}}
  - click: role=button[name="Submit"]
