steps:
  - read: {selector: "#query", into: query}
  - set: {key: color, value: {$expr: 'capture(query, `shades of (\w+)`)'}}
  - read: {selector: "#area span", what: "style:background-color", all: true, into: shades}
  - set: {key: shades, value: {$expr: 'map(shades, map(captureAll(#, `\d+`), int(#)))'}}
  - for_each: 'filter(0..len(shades) - 1, shades[#][{red: 0, green: 1, blue: 2}[color]] == max(shades[#]))'
    do: {click: "#area span >> nth=${item}"}
  - click: role=button[name="Submit"]
