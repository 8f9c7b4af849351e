steps:
  - read: {selector: "#query", into: query}
  - set: {key: time, value: {$expr: 'capture(query, `(?P<hour>\d+):(?P<minute>\d+).(?P<half>[AP])M`)'}}
  - type:
      selector: input
      text: {$expr: 'string(100 + int(time.hour) % 12 + (time.half == "P" ? 12 : 0))[1:] + ":" + time.minute'}
  - click: role=button[name="Submit"]
