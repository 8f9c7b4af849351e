id: choose-date-easy choose-date-medium choose-date-nodelay
steps:
  - read: {selector: "#query", into: query}
  - set: {key: date, value: {$expr: 'capture(query, `(?P<month>\d+)/(?P<day>\d+)/`)'}}
  - click: "#datepicker"
  - read: {selector: ".ui-datepicker-calendar [data-month]", what: "attribute:data-month", into: shown}
  - {for_each: int(date.month)..int(shown), do: {click: .ui-datepicker-prev}}
  - {for_each: (int(shown) + 2)..int(date.month), do: {click: .ui-datepicker-next}}
  - click: .ui-datepicker-calendar >> text=${int(date.day)}
  - click: role=button[name="Submit"]
