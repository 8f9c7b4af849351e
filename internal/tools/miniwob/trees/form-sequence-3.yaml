steps:
  - read: {selector: "#query", into: query}
  - set: {key: wish, value: {$expr: 'capture(query, `Choose (?P<option>.*) from .* "(?P<button>.*)"`)'}}
  - click: .selectric
  - click: .selectric-items >> text=${wish.option}
  - click: role=button[name=${wish.button}]
