steps:
  - read: {selector: .black-circle, what: ["attribute:cx", "attribute:cy"], all: true, into: points}
  # The page draws a click 50 pixels above where it was made.
  - click:
      x: {$expr: 'round(mean(map(points, float(.cx))))'}
      y: {$expr: 'round(mean(map(points, float(.cy)))) + 50'}
  - click: role=button[name="Submit"]
