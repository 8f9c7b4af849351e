steps:
  - for_each: 0..2
    do:
      - read: {selector: "#sortable li", what: [text, box], all: true, into: rows}
      - set: {key: least, value: {$expr: 'sortBy(rows[int(item):], int(.text))[0].box'}}
      - selector:
          - expr: least.y == rows[item].box.y
          - drag: {x: {$expr: least.center_x}, y: {$expr: least.center_y}, dy: {$expr: 'rows[item].box.y - least.y - 4'}, steps: 20}
  - click: role=button[name="Submit"]
