id: enter-text-dynamic
steps:
  - read: {selector: "#query", into: query}
  - set: {key: text, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - type: {selector: role=textbox, text: {$expr: text}}
  - click: role=button[name="Submit"]
