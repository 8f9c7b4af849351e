// Runs the real AI SDK on a mock model, and prints the run in the three ways it can be recorded.
import { generateText, jsonSchema, stepCountIs, tool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } }
const call = (id, toolName) => ({ type: 'tool-call', toolCallId: id, toolName, input: '{"id":7}' })
const turns = [[call('a', 'find'), call('b', 'approve')], [{ type: 'text', text: 'Not approved.' }]]
const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    content: turns.shift(), usage, warnings: [], finishReason: { unified: turns.length ? 'tool-calls' : 'stop' },
  }),
})

// A tracer that writes OTLP JSON, with a counter for its clock.
const spans = []
let clock = 0
const tracer = {
  startActiveSpan(name, { attributes }, body) {
    const span = { name, spanId: `s${++clock}`, parentSpanId: clock > 1 ? 's1' : '', startTimeUnixNano: `${clock}`, attributes: [] }
    const setAttributes = (all) => {
      for (const [key, v] of Object.entries(all)) {
        span.attributes.push({ key, value: typeof v === 'number' ? { intValue: `${v}` } : { stringValue: `${v}` } })
      }
    }
    setAttributes(attributes)
    return body({
      setAttributes, recordException() {}, addEvent() {},
      setStatus: (status) => (span.status = status),
      end: () => spans.push({ ...span, endTimeUnixNano: `${++clock}` }),
    })
  },
}

const inputSchema = jsonSchema({ type: 'object' })
const result = await generateText({
  model, prompt: 'Refund order 7.', stopWhen: stepCountIs(5), experimental_telemetry: { isEnabled: true, tracer },
  tools: {
    find: tool({ inputSchema, execute: async () => ({ total: 900 }) }),
    approve: tool({ inputSchema, execute: async () => { throw new Error('away') } }),
  },
})
for (const recording of [result, result.response.messages, { resourceSpans: [{ scopeSpans: [{ spans }] }] }]) {
  console.log(JSON.stringify(recording))
}
