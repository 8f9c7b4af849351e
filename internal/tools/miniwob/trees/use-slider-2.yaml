steps:
  - read: {selector: "#query", into: query}
  - for_each: {items: {$expr: 'map(captureAll(query, `\d+`), int(#))'}, as: wanted, index: slider}
    do:
      - click: ".ui-slider-handle >> nth=${slider}"
      - key_press: Home
      - {for_each: 1..int(wanted), do: {key_press: ArrowUp}}
  - click: role=button[name="Submit"]
