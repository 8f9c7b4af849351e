# An agent is any program that speaks MCP. This one is a behavior tree, so it needs nothing
# but Ethogram. To test your own, change `command`: it finds its tools at {{mcp_url}}.
strict: true # a warning, such as a misspelt tool, fails the run
agents:
  - id: support
    name: Support agent
    command: [ethogram, behavior, play, agents/support.tree.json, --once, --root, "{{root}}", --mcp, "{{mcp_url}}"]
    # Stand-ins for the real tools. The first response whose args match is used.
    tools:
      lookup_order:
        description: Find an order by its id.
        responses:
          - {args: {id: 7}, result: {id: 7, total: 25}}
          - {args: {id: 42}, result: {id: 42, total: 900}}
          - {error: No such order.}
      request_approval:
        description: Ask a manager to approve a refund.
        responses:
          - {result: {approved: true}, delayMs: 100}
      refund:
        description: Pay an order back.
        responses:
          - {result: {ok: true}}
