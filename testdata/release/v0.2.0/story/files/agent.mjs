import { readFileSync } from 'node:fs'

const { prompt, history = [] } = JSON.parse(readFileSync(0, 'utf8'))
const messages = [...history, { role: 'user', content: prompt }]
const results = { read_soil: ({ plant }) => ({ plant, dry: true }), water: () => ({ ok: true }) }
const tools = Object.keys(results).map((name) => ({
  type: 'function',
  function: { name, parameters: { type: 'object', properties: { plant: { type: 'string' } } } },
}))
for (;;) {
  const body = JSON.stringify({ model: 'scripted', messages, tools })
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', body })
  const { message } = (await response.json()).choices[0]
  if (!message.tool_calls) {
    console.log(message.content)
    break
  }
  messages.push(message)
  for (const { id, function: call } of message.tool_calls) {
    messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(results[call.name](JSON.parse(call.arguments))) })
  }
}
