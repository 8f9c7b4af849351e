steps:
  - read: {selector: svg, what: box, into: field}
  - repeater:
      - read: {selector: .item, what: box, all: true, into: circles}
      - for_each: take(filter(circles, .center_x > field.x + 10 and .center_x < field.x + field.width - 10), 1)
        do:
          click:
            x: {$expr: item.center_x}
            y: {$expr: 'max(field.y + 3, min(item.center_y, field.y + field.height - 3))'}
