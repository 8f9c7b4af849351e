steps:
  - read: {selector: "#query", into: query}
  - set: {key: text, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - for_each: 0..1
    do: {type: {selector: "input >> nth=${item}", text: {$expr: text}}}
  - click: role=button[name="Submit"]
