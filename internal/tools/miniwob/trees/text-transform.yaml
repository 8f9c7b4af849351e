steps:
  - read: {selector: "#captcha", what: content, into: text}
  - type: {selector: input, text: {$expr: text}}
  - click: role=button[name="Submit"]
