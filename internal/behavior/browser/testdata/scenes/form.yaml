steps:
  - inverter: {text_matches: {selector: "#hidden", pattern: Saved}}
  - inverter: {text_matches: {selector: "#toasts", pattern: Saved}}
  - text_matches: {selector: "#toasts", pattern: ^Ready$}
  - inverter: {element_visible: "#ghost"}
  - inverter: {click: {selector: "#ghost", timeout_ms: 50}}
  - click: "#switch"
  - element_visible: role=checkbox[checked]
  - set: {key: n, value: 1}
  - element_visible: {selector: {$expr: "'#p' + string(n)"}}

  - read: {selector: "td[data-n]", what: [text, "attribute:data-n"], all: true, into: cells}
  - expect: cells[1].text == "7" and cells[1]["data-n"] == "2" and rows == 2 and first == "Ada"
  - read: {selector: "tr >> nth=-1 >> td >> nth=0", into: who}
  - click: tr >> has-text=${who} >> role=button
  - click: 'tr:has-text("ada") >> text=Edit'

  - type: {selector: label=Town, text: Hárbour!, keys: true, delay_ms: 20}
  - click: role=button[name="Go"]
  - type: {selector: .digit, text: "42", keys: true}
  - read: {selector: .digit, what: value, all: true, into: digits}
  - select: {selector: label="Tags", value: [a, Sea]}
  - read: {selector: label="Tags", what: value, into: tags}
  - expect: digits == ["4", "2"] and tags == ["a", "c"]

  - click: text=Delete
  - answer_dialog: {pattern: Rename}
  - click: text=Delete
  - answer_dialog
  - click: text=Delete
  - click: text=Delete
  - answer_dialog: {text: Bea}
  - click: text=Rename

  - upload: {selector: "#file", files: [a.txt, docs/b.txt]}
  - upload: {selector: text=Attach, files: a.txt}
  - sleep: 50
  - expect: log == ["quoted", "Ada", "Hárbour!", "false", "false", "true", "false", "Bea", "a.txt:1,b.txt:2", "a.txt:1"]
