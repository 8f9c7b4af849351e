steps:
  - read: {selector: svg text, what: [content, box], all: true, into: numbers}
  - for_each: sortBy(numbers, .content)
    do: {click: {x: {$expr: item.box.center_x}, y: {$expr: item.box.center_y}}}
