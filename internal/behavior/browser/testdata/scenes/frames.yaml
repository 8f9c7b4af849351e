steps:
  - click: "#written >>> text=Pay"
  - click: '#other >>> role=button[name="More"]'
  - {timeout: 30000, do: {retry: {expr: count == "1"}}}
  - text_matches: {selector: "#other >>> #count", pattern: ^1$}
  - read: {selector: "#other >>> #more", what: box, into: box}
  - click: {x: {$expr: box.center_x}, y: {$expr: box.center_y}}
  - set: {key: two, value: "2"}
  - {timeout: 30000, do: {retry: {element_visible: "#other >>> text=${two}"}}}
  - click: "#other >>> iframe >>> button"
  - select: {selector: "#other >>> select", value: b}
  - upload: {selector: "#other >>> [type=file]", files: a.txt}
  - type: {selector: "#other >>> placeholder=Card", text: "4242", keys: true}
  - read: {selector: "#other >>> input, select", what: value, all: true, into: values}
  - expect: values == ["4242", "b", ["a.txt"]]

  # "Buy now" is denied, and the stranger's origin is not allowed.
  - key_press: Enter
  - inverter: {click: "#other >>> form button"}
  - inverter: {click: "#stranger >>> #more"}
  - inverter: {read: {selector: "#stranger >>> #count", into: stolen}}
  - sleep: 100
  - expect: log == ["written", "deep", "a.txt"]
