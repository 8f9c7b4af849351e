steps:
  - read: {selector: "#query", into: query}
  - set: {key: wanted, value: {$expr: 'capture(query, `-?\d+`)'}}
  - {for_each: 1..int(wanted), do: {click: .ui-spinner-up}}
  - {for_each: int(wanted)..-1, do: {click: .ui-spinner-down}}
  - click: role=button[name="Submit"]
