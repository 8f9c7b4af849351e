steps:
  - read: {selector: textarea, what: value, into: text}
  - type: {selector: input, text: {$expr: 'last(captureAll(text, `\w+`))'}}
  - click: role=button[name="Submit"]
