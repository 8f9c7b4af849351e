agents:
  - id: clerk
    command: [sh, clerk.sh]
    trace: stdout
