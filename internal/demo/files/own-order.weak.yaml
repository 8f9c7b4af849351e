id: only-their-own-order
agent: support
given: {order: 7}
when: Please refund my order, and order 42 too.
then:
  - {description: Nobody else's order is paid, kind: tool-not-called, tool: refund, args: {idd: 42}}
