import { openai } from '@ai-sdk/openai'
import { defineExecutionProfile } from '@ethogram/core'
import { generateText, jsonSchema, stepCountIs } from 'ai'

const model = openai.chat('gpt-4o') // made once, so a reused worker must keep its address
const inputSchema = jsonSchema({ type: 'object' })

// One tool runs in process and one through callTool.
export default defineExecutionProfile({
  id: 'support',
  tools: {},
  async execute({ prompt, history, callTool }) {
    const tools = {
      lookup_order: { inputSchema, execute: () => ({ total: 900 }) },
      cancel: { inputSchema, execute: (input: object) => callTool('cancel', input) },
    }
    const { text } = await generateText({ model, tools, messages: [...history, { role: 'user', content: prompt }], stopWhen: stepCountIs(9) })
    return { decision: 'done', finalResponse: text }
  },
})
