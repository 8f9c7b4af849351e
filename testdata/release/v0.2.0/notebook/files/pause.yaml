sleep: {ms: 1500}
