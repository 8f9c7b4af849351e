steps:
  - drag: {selector: "#draggableSmall", to: "#draggableLarge"}
  - click: role=button[name="Submit"]
