steps:
  # The lesson is over when no button lights up in time.
  - inverter:
      repeater:
        - read: {selector: .push, what: "attribute:id", into: lit, timeout_ms: 900}
        - set: {key: order, value: {$expr: 'concat(order ?? [], [lit])'}}
        - retry: {inverter: {element_visible: .push}}
  - for_each: order
    do: {click: "[id=${item}]"}
