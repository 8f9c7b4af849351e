id: book-flight-nodelay
steps:
  - read: {selector: "#query .bold", all: true, into: wish}
  - for_each: 'wish[1:3]'
    do:
      - type: {selector: ".flight-input >> nth=${index}", text: {$expr: item}, keys: true}
      - retry: {element_visible: .ui-menu-item}
      - read: {selector: ".ui-menu-item >> visible=true", all: true, into: offers}
      - click: '.ui-menu-item >> visible=true >> nth=${findIndex(offers, # contains item)}'
  - set: {key: date, value: {$expr: 'capture(wish[3], `(?P<month>\d+)/(?P<day>\d+)/`)'}}
  - click: "#datepicker"
  - read: {selector: ".ui-datepicker-calendar [data-month]", what: "attribute:data-month", into: shown}
  - {for_each: int(date.month)..int(shown), do: {click: .ui-datepicker-prev}}
  - {for_each: (int(shown) + 2)..int(date.month), do: {click: .ui-datepicker-next}}
  - click: .ui-datepicker-calendar >> text=${int(date.day)}
  - click: role=button[name="Search"]
  - read: {selector: .flight, all: true, into: flights}
  - set:
      key: costs
      value:
        $expr: >-
          map(flights, wish[0] == "cheapest" ? int(capture(#, `\$(\d+)`)) :
            int(capture(#, `(\d+)h \d+m`)) * 60 + int(capture(#, `\d+h (\d+)m`)))
  - click: '.flight-price >> nth=${findIndex(costs, # == min(costs))}'
