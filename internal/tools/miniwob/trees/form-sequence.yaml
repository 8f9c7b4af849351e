steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `(?P<value>-?\d+) with the slider, click the (?P<box>\d)`)'}}
  - click: .ui-slider-handle
  - key_press: Home
  - read: {selector: "#val", into: least}
  - {for_each: 1..(int(wish.value) - int(least)), do: {key_press: ArrowUp}}
  - click: role=checkbox >> nth=${int(wish.box) - 1}
  - click: role=button[name="Submit"]
