steps:
  - read: {selector: "#query", into: query}
  - selector:
      - {guard: query == "Click the cancel button.", do: {click: 'role=button[name="Cancel"]'}}
      - steps:
          - set: {key: wish, value: {$expr: 'captureAll(query, `"(.*?)"`)'}}
          - read: {selector: textarea, what: box, into: terms}
          - scroll: {x: {$expr: terms.center_x}, y: {$expr: terms.center_y}, dy: 5000}
          - type: {selector: placeholder=Name, text: {$expr: 'wish[0]'}}
          - click: role=button[name=${wish[1]}]
