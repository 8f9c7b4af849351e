repeater:
  - read: {selector: "#circ", what: box, into: circle}
  - mouse_move: {x: {$expr: circle.center_x}, y: {$expr: circle.center_y}}
