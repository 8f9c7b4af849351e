steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `the (?P<radio>\d).* "(?P<text>.*)" into the (?P<box>\d)`)'}}
  - click: role=radio >> nth=${int(wish.radio) - 1}
  - type: {selector: "role=textbox >> nth=${int(wish.box) - 1}", text: {$expr: wish.text}}
  - click: role=button[name="Submit"]
