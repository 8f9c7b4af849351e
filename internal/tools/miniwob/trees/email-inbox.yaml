id: >-
  email-inbox-delete email-inbox-forward email-inbox-important email-inbox-noscroll email-inbox-reply email-inbox-star-reply
steps:
  - read: {selector: "#query", into: query}
  - read: {selector: "#query .bold", all: true, into: words}
  - click: "#main .email-sender >> text=${words[0]} >> nth=0"
  - selector:
      - guard: query contains "reply to them"
        do:
          - click: .email-reply
          - type: {selector: "#reply-text", text: {$expr: 'words[1]'}}
          - click: "#send-reply"
      - guard: query contains "forward that email"
        do:
          - click: .email-forward
          - type: {selector: .forward-sender, text: {$expr: 'words[1]'}}
          - click: "#send-forward"
      - {guard: query contains "trash icon", do: {click: "#email .trash"}}
      - {guard: query contains "star icon", do: {click: "#email .star"}}
