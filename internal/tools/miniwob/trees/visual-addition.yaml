steps:
  - read: {selector: .addition-block, what: count, into: blocks}
  - type: {selector: input, text: {$expr: string(blocks)}}
  - click: role=button[name="Submit"]
