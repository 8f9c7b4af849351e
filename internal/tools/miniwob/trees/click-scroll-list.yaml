steps:
  - read: {selector: "#query", into: query}
  - set: {key: names, value: {$expr: 'capture(query, `Select (.*) from the scroll list`)'}}
  - read: {selector: option, what: content, all: true, into: options}
  # A name may hold a comma itself.
  - select:
      selector: select
      value: {$expr: 'names in options ? [names] : filter(options, names startsWith # + ", " or names endsWith ", " + #)'}
  - click: role=button[name="Submit"]
