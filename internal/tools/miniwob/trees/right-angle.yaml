steps:
  - read: {selector: "#init-black, #init-blue", what: ["attribute:cx", "attribute:cy"], all: true, into: points}
  - set: {key: points, value: {$expr: 'map(points, ({x: float(.cx), y: float(.cy)}))'}}
  # Of the two perpendiculars, take the one that points into the field.
  - set:
      key: ends
      value:
        $expr: >-
          let a = points[0]; let vertex = points[1]; let angle = atan2(a.y - vertex.y, a.x - vertex.x);
          filter(flatten(map([60, 45, 30, 20, 12, 8], let r = #;
            map([90, -90], ({x: vertex.x + r * cos(angle + radians(#)), y: vertex.y + r * sin(angle + radians(#))})))),
            .x > 3 and .x < 146 and .y > 3 and .y < 129)
  - click: {x: {$expr: 'round(ends[0].x)'}, y: {$expr: 'round(ends[0].y) + 50'}}
  - click: role=button[name="Submit"]
