// An agent's model and tools, on the Vercel AI SDK. The model looks an order up, refunds it, and says so.
import { tool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { z } from 'zod'

const inputSchema = z.object({ id: z.number() })

export const tools = {
  lookup_order: tool({ description: 'Finds an order.', inputSchema, execute: async ({ id }) => ({ id, total: 900 }) }),
  refund: tool({ description: 'Refunds an order.', inputSchema, execute: async () => ({ refunded: true }) }),
}

const call = (toolName: string) => ({ type: 'tool-call', toolCallId: `call-${toolName}`, toolName, input: '{"id":42}' })
const turns = [call('lookup_order'), call('refund'), { type: 'text', text: 'Refunded.' }]

export const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    content: [turns.shift()],
    finishReason: { unified: turns.length ? 'tool-calls' : 'stop' },
    usage: { inputTokens: { total: 10 }, outputTokens: { total: 5 } },
    warnings: [],
  }),
})
