steps:
  - click: text=Details
  - click: {selector: text=Plain, button: middle}
  - sleep: 100
  - element_visible: role=heading[name="First"]

  - parallel: {success_count: 1}
    do:
      - key_hold: KeyW
      - steps:
          - follow_tab
          - click: text=Details
          - element_visible: role=heading[name="Second"]
          - read: {selector: "#late", into: late}
          - read: {selector: "#keys", into: keys}
  - close_tab
  - element_visible: role=heading[name="First"]
  - expect: keys == "KeyW" and held == 0

  - follow_tab
  - click: text=Sign in
  - read: {selector: "#late", into: late}
  - click: text=Allow
  - read: {selector: text=First, into: title}

  - follow_tab
  - click: text=Print
  - read: {selector: text=Written, into: title}
  - click: text=Done
  - read: {selector: text=First, into: title}

  - follow_tab
  - click: {selector: text=Plain, modifiers: Control}
  - read: {selector: text=Second, into: title}
  - close_tab

  - follow_tab
  - click: text=Elsewhere
  - element_visible: role=heading[name="First"]
  - inverter: close_tab
  - expect: log == ["signed in"]
