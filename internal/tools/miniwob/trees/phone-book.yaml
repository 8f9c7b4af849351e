steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `Find (?P<name>.*) in the contact book and click on their (?P<what>phone|email|address)`)'}}
  - retry:
      - read: {selector: "#contact .name", into: shown}
      - selector: [{expr: shown == wish.name}, {inverter: {click: text=">"}}]
  - click: "#contact a[class=${wish.what}]"
