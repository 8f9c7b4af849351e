name: library
ignore: ['*.log']
errorPattern: '^Refused'
agents:
  - id: librarian
    name: Librarian
    description: Renews loans.
    command: [ethogram, behavior, play, '{{root}}/agents/librarian.json', --once, --mcp, '{{mcp_url}}']
    env: {BRANCH: north}
    workspace: desk
    tools:
      find_loan:
        description: Looks up a loan.
        inputSchema: {type: object, properties: {loan: {type: integer}}, required: [loan]}
        responses:
          - {args: {loan: 7}, result: {loan: 7, reserved: true}}
          - {result: {loan: 8, reserved: false}, times: 1, delayMs: 1}
          - {error: No such loan.}
      renew:
        responses: [{result: {renewed: true}}]
  # These two never run. Their Stories are here for their digests.
  - id: coder
    command: [coder, -p, '{{prompt}}', --mcp-config, '{{mcp_config}}']
    trace: stdout
  - id: researcher
    command: [researcher]
    servers:
      notes: {command: ethogram, args: [notebook, serve, --stdio], env: {EBONY_SCOPE: read_only}}
      search: {url: 'http://127.0.0.1:8000/mcp', headers: {Authorization: Bearer none}}
