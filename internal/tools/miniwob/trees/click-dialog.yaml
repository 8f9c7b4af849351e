click: role=button[name="Close"]
