steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `Select (.*) from the list`)'}}
  - select: {selector: select, value: {$expr: name}}
  - click: role=button[name="Submit"]
