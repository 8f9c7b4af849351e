steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `Select (.*) and click`)'}}
  - click: label=${name}
  - click: role=button[name="Submit"]
