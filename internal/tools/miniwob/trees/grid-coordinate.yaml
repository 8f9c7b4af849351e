steps:
  - read: {selector: "#query", into: query}
  - set: {key: point, value: {$expr: 'capture(query, `(-?\d),(-?\d)`)'}}
  - click: svg circle >> nth=${(int(point[0]) + 2) * 5 + 2 - int(point[1])}
