steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `"(?P<words>[^"]*)" and press .* the (?P<place>\d)`)'}}
  - type: {selector: "#search-text", text: {$expr: wish.words}}
  - click: role=button[name="Search"]
  - click: "#pagination >> text=${ceil(int(wish.place) / 3)}"
  - click: .search-title >> nth=${(int(wish.place) - 1) % 3}
