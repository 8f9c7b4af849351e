steps:
  - read: {selector: "#query", into: query}
  - set: {key: text, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - type: {selector: role=textbox, text: {$expr: 'query contains "upper case" ? upper(text) : lower(text)'}}
  - click: role=button[name="Submit"]
