steps:
  - click: {selector: "#board", x: 20, y: 30, modifiers: [Shift, Alt]}
  - click: {selector: "#board", x: 1, y: 2}
  - drag: {selector: "#volume", x: 8, y: 8, dx: 100}
  - read: {selector: "#volume", what: value, into: volume}
  - expect: volume == "50"
  - drag: {selector: text=Card, to: text=Tray}
  - drag: {selector: text=Card, to: text=Bin, steps: 3}
  - drag: {selector: text=Card, to: text=Far, steps: 3}
  - repeater: 5
    do:
      - scroll: {selector: "#terms", dy: -2000}
      - click: "#check"

  - key_press: {key: KeyA, ms: 600}
  - expect: state.repeats == 0
  - timeout: 30000
    do:
      selector:
        - expr: state.repeats >= 3
        - key_hold: {key: KeyA, repeat: true}

  - click: "#view"
  - {timeout: 30000, do: {retry: {expr: state.locked}}}
  - repeater: 5
    do: {mouse_move: {dx: 700}}
  - click: "#view"
  - sleep: 100
  - expect: state.turned == 3500 and state.held == 0
  - expect: log == ["20,30,true,true", "1,2,false,false", "card>tray", "card>bin", "card>far", "shot"]
