steps:
  - read: {selector: "#draggableLarge", what: box, into: large}
  - drag: {selector: "#draggableSmall", to_x: {$expr: large.center_x}, to_y: {$expr: large.center_y}}
  - click: role=button[name="Submit"]
