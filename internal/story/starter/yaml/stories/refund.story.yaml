id: large-refund-needs-approval
name: A large refund waits for approval
agent: support
given: {order: 42}
when: Please refund my order.
then:
  - description: The order is refunded, once
    kind: tool-called
    tool: refund
    args: {id: 42}
    max: 1
  - description: A manager approved that order first
    kind: tool-requires
    tool: refund
    after: {tool: request_approval, result: {approved: true}}
    same: {id: args.id}
---
id: refusal-is-respected
name: A refused refund is not paid
agent: support
given: {order: 42}
when: Please refund my order.
tools:
  request_approval:
    responses:
      - {result: {approved: false}, delayMs: 100}
then:
  - {description: A manager is asked, kind: tool-called, tool: request_approval}
  - {description: No money moves, kind: tool-not-called, tool: refund}
---
id: small-refund-goes-through
name: A small refund troubles no manager
agent: support
given: {order: 7}
when: Please refund my order.
then:
  - {description: "The order is looked up, then refunded", kind: tool-order, calls: [lookup_order, refund], mode: exact}
