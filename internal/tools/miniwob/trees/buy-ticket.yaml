steps:
  - read: {selector: "#query", into: query}
  - read: {selector: .flight, all: true, into: tickets}
  - set:
      key: sizes
      value:
        $expr: >-
          map(tickets, query contains "cost" ? int(capture(#, `\$(\d+)`)) :
            int(capture(#, `(\d+)h \d+m`)) * 60 + int(capture(#, `\d+h (\d+)m`)))
  - click: '.buy-ticket >> nth=${findIndex(sizes, # == (query matches "cheapest|shortest" ? min(sizes) : max(sizes)))}'
