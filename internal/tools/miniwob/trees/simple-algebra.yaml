steps:
  - read: {selector: "#math-problem", into: problem}
  - set: {key: e, value: {$expr: 'capture(problem, `(?P<a>\w+) (?P<sign>.) (?P<b>\w+) = (?P<sum>\d+)`)'}}
  - type:
      selector: input
      text:
        $expr: >-
          let known = int(e.a == "x" ? e.b : e.a);
          string(e.sign == "+" ? int(e.sum) - known : e.a == "x" ? int(e.sum) + known : known - int(e.sum))
  - click: role=button[name="Submit"]
