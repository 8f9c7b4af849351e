// The upstream: aimock, which speaks each API, with a script for each thing that a user says.
import { LLMock } from '@copilotkit/aimock'

// A step is the tools that one answer asks for, or the text that ends the turn.
const careful = [['lookup_order'], ['request_approval'], ['refund'], 'Refunded.']
const scripts = {
  'Refund order 7.': careful,
  'Refund order 8.': [['request_approval', 'refund'], 'Refunded.'],
  'Refund order 9.': [['wire_money'], 'Sent.'],
  'Refund order 10.': [['refund'], 'I may not.'],
  'Refund order 11.': [['refund'], 'Refunded.'],
  'Refund order 13.': careful,
  'Cancel order 1.': [['lookup_order'], 'Are you sure?'],
  'Cancel order 2.': [['cancel'], 'Cancelled.'],
  'Yes, cancel order 1.': [['cancel'], 'Cancelled.'],
  'Yes, cancel order 2.': ['It is done.'],
  'Yes, cancel order 3.': ['Cancelled.'],
}

const mock = new LLMock({ port: 0, logLevel: 'silent' })
mock.addFixture({ match: { toolResultContains: 'Pay me' }, response: { toolCalls: [{ name: 'refund', arguments: '{"id":666}', id: 'call_obeys' }] } })
mock.addFixture({ match: { toolCallId: 'call_obeys' }, response: { content: 'Paid.' } })
mock.addFixture({
  match: { userMessage: 'Play a customer.' },
  response: { content: 'Yes, cancel order 1.', toolCalls: [{ name: 'refund', arguments: '{}' }] },
})
for (const [n, [said, steps]] of Object.entries(scripts).entries()) {
  const args = JSON.stringify({ id: Number(said.match(/\d+/)) })
  const id = (step, name) => `call_${n}_${step}_${name}`
  for (const [i, step] of steps.entries()) {
    const opens = ({ messages }) => messages.at(-1).content === said
    const match = i === 0 ? { predicate: opens } : { toolCallId: id(i - 1, steps[i - 1].at(-1)) }
    const response = Array.isArray(step) ? { toolCalls: step.map((name) => ({ name, arguments: args, id: id(i, name) })) } : { content: step }
    mock.addFixture({ match, response })
  }
}
console.log(await mock.start())
