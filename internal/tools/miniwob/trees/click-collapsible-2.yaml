id: click-collapsible-2-nodelay
steps:
  - read: {selector: "#query", into: query}
  - set: {key: name, value: {$expr: 'capture(query, `"(.*)"`)'}}
  - read: {selector: .alink, what: content, all: true, into: links}
  - set: {key: link, value: {$expr: 'findIndex(links, # == name)'}}
  - read: {selector: ".alink >> nth=${link} >> ..", what: "attribute:aria-labelledby", into: header}
  - click: "[id=${header}]"
  - sleep: 500
  - click: .alink >> nth=${link}
