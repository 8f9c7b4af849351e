click: role=button
