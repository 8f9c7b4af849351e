steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - click: 'role=button[name=${name == "x" ? "Close" : name}]'
