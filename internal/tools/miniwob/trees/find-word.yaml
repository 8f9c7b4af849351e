steps:
  - read: {selector: "#query", into: query}
  - set: {key: place, value: {$expr: 'capture(query, `\d+`)'}}
  - read: {selector: "#area p", into: text}
  - type: {selector: input, text: {$expr: 'captureAll(text, `[A-Za-z]+`)[int(place) - 1]'}}
  - click: role=button[name="Submit"]
