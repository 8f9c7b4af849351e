steps:
  - read: {selector: "#query .bold", into: ending}
  - click: "#terminal"
  - type: {text: ls, keys: true}
  - key_press: Enter
  - read: {selector: ".output >> nth=-1", into: listing}
  - type:
      text: {$expr: '"rm " + find(split(listing, " "), ending startsWith "." ? # endsWith ending : not (# contains "."))'}
      keys: true
  - key_press: Enter
