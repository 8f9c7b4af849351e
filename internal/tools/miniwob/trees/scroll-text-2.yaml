steps:
  - read: {selector: "#query", into: query}
  - scroll: {selector: textarea, dy: {$expr: 'query contains "bottom" ? 2000 : -2000'}}
  - click: role=button[name="Submit"]
