id: click-test-transfer
steps:
  - read: {selector: "#query", into: query}
  # One button may lie on top of the other, so the keyboard presses them.
  - for_each: 'query contains "ONE" ? ["Tab", "Enter"] : ["Tab", "Tab", "Enter"]'
    do: {key_press: {$expr: item}}
