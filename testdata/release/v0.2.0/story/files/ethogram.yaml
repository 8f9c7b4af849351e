name: greenhouse
strict: true
redact: ['KEY-\d+']
agents:
  - id: gardener
    command: [node, '{{root}}/agent.mjs']
    model:
      upstream: {openai: 'http://127.0.0.1:8471/v1'}
