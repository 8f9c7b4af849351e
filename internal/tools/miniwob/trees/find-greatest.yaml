steps:
  - read: {selector: .card, what: count, into: cards}
  - for_each: 0..int(cards - 1)
    do:
      - click: .card >> nth=${item}
      - read: {selector: ".card-value >> nth=${item}", into: value}
      - set: {key: seen, value: {$expr: 'concat(seen ?? [], [int(value)])'}}
  - click: '.card >> nth=${findIndex(seen, # == max(seen))}'
  - click: role=button[name="Submit"]
