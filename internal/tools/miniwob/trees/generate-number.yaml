steps:
  - read: {selector: "#query", into: query}
  - retry:
      - click: role=button[name="Generate"]
      - read: {selector: "#display-number", into: number}
      - expr: >-
          let n = int(number); let bound = int(capture(query, `\d+`) ?? 0);
          query contains "less" ? n < bound : query contains "greater" ? n > bound : n % 2 == (query contains "odd" ? 1 : 0)
  - click: role=button[name="Submit"]
