steps:
  - read: {selector: "#query", into: query}
  - set: {key: kind, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - click: "[data-type=${kind}]"
