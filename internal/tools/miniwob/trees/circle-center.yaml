steps:
  - read: {selector: .black-circle, what: ["attribute:cx", "attribute:cy"], into: circle}
  # The page draws a click 50 pixels above where it was made.
  - click: {x: {$expr: float(circle.cx)}, y: {$expr: float(circle.cy) + 50}}
  - click: role=button[name="Submit"]
