steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - click: .alink >> text=${name} >> nth=0
