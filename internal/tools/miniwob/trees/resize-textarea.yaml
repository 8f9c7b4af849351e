steps:
  - read: {selector: "#query", into: query}
  - set: {key: by, value: {$expr: 'query contains "larger" ? 12 : -25'}}
  - drag: {selector: .ui-resizable-se, dx: {$expr: by}, dy: {$expr: by}}
  - click: role=button[name="Submit"]
