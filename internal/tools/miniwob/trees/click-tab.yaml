steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `Tab #\d`)'}}
  - click: role=tab[name=${name}]
