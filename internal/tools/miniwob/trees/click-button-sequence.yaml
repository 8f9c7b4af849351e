steps:
  # One button may lie on top of the other, so the keyboard presses them.
  - for_each: [Tab, Enter, Tab, Enter]
    do: {key_press: {$expr: item}}
