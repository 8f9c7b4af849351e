steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - retry:
      selector:
        - guard: {element_visible: "#tree >> text=${name} >> visible=true >> nth=0"}
          do: {click: "#tree >> text=${name} >> visible=true >> nth=0"}
        - inverter: {click: .expandable-hitarea}
