id: focus-text-2
steps:
  - read: {selector: "#query", into: query}
  - click: 'role=textbox >> nth=${int(capture(query, `\d`) ?? 1) - 1}'
