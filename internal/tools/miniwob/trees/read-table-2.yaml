steps:
  - read: {selector: td, all: true, into: cells}
  - read: {selector: "#ll1, #ll2", all: true, into: labels}
  - for_each: labels
    do: {type: {selector: "input >> nth=${index}", text: {$expr: 'cells[findIndex(cells, # + ":" == item) + 1]'}}}
  - click: role=button[name="Submit"]
