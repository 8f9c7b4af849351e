steps:
  - read: {selector: "#query", into: query}
  - set: {key: limit, value: {$expr: 'capture(query, `\$([\d.]+\d)`)'}}
  - retry:
      - read: {selector: "#stock-price", into: price}
      - expr: float(trimPrefix(price, "$")) <= float(limit)
  - click: role=button[name="Buy"]
