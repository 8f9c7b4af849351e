steps:
  - read: {selector: "#query", into: query}
  - set: {key: path, value: {$expr: 'capture(query, `Select (.*)`)'}}
  - set: {key: path, value: {$expr: 'split(path, ">")'}}
  - for_each: take(path, len(path) - 1)
    do: {mouse_move: "#menu >> text=${item} >> visible=true"}
  - click: "#menu >> text=${last(path)} >> visible=true"
