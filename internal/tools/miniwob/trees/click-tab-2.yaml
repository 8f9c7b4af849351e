id: click-tab-2-easy click-tab-2-hard click-tab-2-medium
steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - read: {selector: "#area li a", what: count, into: tabs}
  - for_each: 0..int(max(tabs - 1, 0))
    do:
      - selector: [{expr: index == 0}, {click: "#area li a >> nth=${index}"}]
      - selector:
          - inverter: {element_visible: ".alink >> text=${name} >> visible=true >> nth=0"}
          - click: .alink >> text=${name} >> visible=true >> nth=0
