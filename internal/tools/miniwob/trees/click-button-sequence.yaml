steps:
  - click: role=button[name="ONE"]
  - click: role=button[name="TWO"]
