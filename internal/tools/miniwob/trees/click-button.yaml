id: unicode-test
steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - click: "#area button >> text=${name} >> nth=0"
