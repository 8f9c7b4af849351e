{type: action, name: key_hold, parameters: {key: a}}
