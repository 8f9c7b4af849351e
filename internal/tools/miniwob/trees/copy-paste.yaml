id: copy-paste-2
steps:
  - read: {selector: "#query", into: query}
  - read: {selector: 'textarea >> nth=${int(capture(query, `\d`) ?? 1) - 1}', what: value, into: text}
  - type: {selector: input, text: {$expr: text}}
  - click: role=button[name="Submit"]
