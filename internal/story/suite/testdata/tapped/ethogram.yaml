name: tapped
agents:
  - {id: relay, command: [python3, -S, agent.py], model: {}}
