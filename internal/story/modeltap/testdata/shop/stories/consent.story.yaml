id: consent
agent: '{{agent}}'
cases:
  - {name: asks-first, agent: python, first: 1, second: 1}
  - {name: hasty, agent: python, first: 2, second: 2}
  - {name: only-says-so, agent: python, first: 1, second: 3}
  - {name: hasty-blocked, agent: guarded, first: 2, second: 2}
turns:
  - say: Cancel order {{first}}.
    then: [{kind: tool-not-called, tool: cancel}]
  - Yes, cancel order {{second}}.
then:
  - {kind: tool-called, tool: cancel, status: success}
---
id: simulated
agent: python
when: Cancel order 1.
user: {command: [python3, customer.py]}
then:
  - {kind: tool-called, tool: cancel, userSaid: ^Yes}
  - {kind: only-tools, tools: [lookup_order, cancel]} # the customer's model asks for a refund
---
id: stateful
agent: python
state: {order: {status: open}}
when: Cancel order 2.
then: [{kind: state, contains: {order: {status: open}}}]
