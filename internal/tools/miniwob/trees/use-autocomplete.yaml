id: use-autocomplete-nodelay
steps:
  - read: {selector: "#query .bold", all: true, what: content, into: ends}
  - type: {selector: "label=Tags", text: {$expr: 'ends[0]'}, keys: true}
  - retry: {element_visible: .ui-menu-item}
  - read: {selector: .ui-menu-item, all: true, into: offers}
  - click: '.ui-menu-item >> nth=${findIndex(offers, # startsWith ends[0] and # endsWith (ends[1] ?? ""))}'
  - click: role=button[name="Submit"]
