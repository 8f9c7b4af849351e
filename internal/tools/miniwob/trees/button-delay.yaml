steps:
  - read: {selector: "#query", into: query}
  - set: {key: seconds, value: {$expr: 'capture(query, `\d+`)'}}
  # One button may lie on top of the other, so the keyboard presses them.
  - key_press: Tab
  - key_press: Enter
  - key_press: Tab
  - sleep: {$expr: int(seconds) * 1000 - 100}
  - key_press: Enter
