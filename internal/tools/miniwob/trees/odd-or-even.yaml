steps:
  - read: {selector: .display-number, all: true, into: numbers}
  - for_each: numbers
    do: {click: '.row >> nth=${index} >> text=${int(item) % 2 == 0 ? "Even" : "Odd"}'}
  - click: role=button[name="Submit"]
