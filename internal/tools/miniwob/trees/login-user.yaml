id: login-user-popup
steps:
  - read: {selector: "#query", into: query}
  - set: {key: login, value: {$expr: 'capture(query, `"(?P<user>.*)" and the password "(?P<password>.*)"`)'}}
  # The pop-up halts the form, which then starts again.
  - repeater:
      selector:
        - guard: {element_visible: "#popup"}
          do: {click: 'role=button[name="Cancel"]'}
        - steps:
            - type: {selector: "#username", text: {$expr: login.user}}
            - type: {selector: "#password", text: {$expr: login.password}}
            - click: "#subbtn"
