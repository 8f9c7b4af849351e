import { openai } from '@ai-sdk/openai'
import { stepCountIs, streamText } from 'ai'
import { instructions, prompt, tools } from './shop.mjs'

const entries = tools.map(({ name, description, schema, run }) => [
  name,
  { description, inputSchema: schema, execute: run, needsApproval: ({ id }) => id === 10 },
])
const result = streamText({ model: openai('gpt-4o'), system: instructions, prompt, tools: Object.fromEntries(entries), stopWhen: stepCountIs(9) })
console.log(await result.text)
