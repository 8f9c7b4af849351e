id: click-test-transfer
steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `ONE|TWO`)'}}
  - click: role=button[name=${name}]
