steps:
  - read: {selector: "#math-problem", into: problem}
  - set: {key: e, value: {$expr: 'split(problem, " ")'}}
  - type:
      selector: input
      text: {$expr: 'let a = int(e[0]); let b = int(e[2]); string({"+": a + b, "-": a - b, "x": a * b}[e[1]])'}
  - click: role=button[name="Submit"]
