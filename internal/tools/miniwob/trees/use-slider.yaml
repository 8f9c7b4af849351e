steps:
  - read: {selector: "#query", into: query}
  - set: {key: wanted, value: {$expr: 'capture(query, `-?\d+`)'}}
  - click: .ui-slider-handle
  - read: {selector: "#val", into: shown}
  - for_each: 1..int(abs(int(wanted) - int(shown)))
    do: {key_press: {$expr: 'int(wanted) > int(shown) ? "ArrowUp" : "ArrowDown"'}}
  - click: role=button[name="Submit"]
