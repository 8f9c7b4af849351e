steps:
  - click: {selector: "#randomText", x: 5, y: 5, count: 3}
  - click: role=button[name="Submit"]
