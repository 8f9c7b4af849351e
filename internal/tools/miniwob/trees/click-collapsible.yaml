id: click-collapsible-nodelay
steps:
  - click: h3
  - sleep: 500
  - click: "#subbtn"
