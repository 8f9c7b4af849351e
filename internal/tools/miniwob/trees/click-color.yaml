steps:
  - read: {selector: "#query-color", what: "style:background-color", all: true, into: sample}
  - read: {selector: "#query .bold", all: true, into: named}
  - read: {selector: "#area .color", what: ["style:background-color", "attribute:style"], all: true, into: boxes}
  - click: >-
      #area .color >> nth=${findIndex(boxes, len(sample) > 0 ? #["background-color"] == sample[0] : .style contains " " + named[0] + ";")}
