steps:
  - read: {selector: "#query .bold", into: key}
  - read: {selector: td, all: true, into: cells}
  - type: {selector: input, text: {$expr: 'cells[findIndex(cells, # == key) + 1]'}}
  - click: role=button[name="Submit"]
