id: click-checkboxes-large click-checkboxes-transfer
steps:
  - read: {selector: "#query", into: query}
  - set: {key: names, value: {$expr: 'capture(query, `Select (.*) and click`)'}}
  - for_each: 'names == "nothing" ? [] : split(names, ", ")'
    do: {click: "label=${item}"}
  - click: role=button[name="Submit"]
