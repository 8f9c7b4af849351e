steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `Drag (?P<name>.+?) (?P<where>(to the|up by|down by) .*)`)'}}
  - read: {selector: "#sortable li", what: [text, box], all: true, into: rows}
  - set: {key: from, value: {$expr: 'findIndex(rows, .text == wish.name)'}}
  - set:
      key: to
      value:
        $expr: >-
          wish.where contains "top" ? 0 : wish.where contains "bottom" ? len(rows) - 1 :
          wish.where startsWith "up" ? from - 1 : wish.where startsWith "down" ? from + 1 : int(capture(wish.where, `\d`)) - 1
  - drag:
      selector: "#sortable li >> nth=${from}"
      dy: {$expr: 'rows[to].box.y - rows[from].box.y + (to > from ? 4 : -4)'}
      steps: 20
