steps:
  - read: {selector: "svg > *", what: [tag, content], into: figure}
  - set:
      key: kind
      value: {$expr: '{rect: "Rectangle", circle: "Circle", polygon: "Triangle"}[figure.tag] ?? (figure.content matches `\d` ? "Number" : "Letter")'}
  - click: role=button[name=${kind}]
