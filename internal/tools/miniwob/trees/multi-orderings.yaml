steps:
  - read: {selector: "#query b", all: true, into: wish}
  - for_each: [Genre, Director, Year]
    do: {type: {selector: "tr >> has-text=${item} >> input", text: {$expr: 'wish[index]'}}}
  - click: text="Submit"
