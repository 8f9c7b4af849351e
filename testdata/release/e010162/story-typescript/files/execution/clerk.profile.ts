import { defineExecutionProfile } from '@ethogram/core'
import type * as api from '@ethogram/core'

const find: api.ExternalToolDefinition = { description: 'Finds a crossing.', execute: ({ to }) => ({ to, crossing: 14 }) }
const tools: api.ExternalToolSet = { find, book: { description: 'Books a crossing.', execute: async () => ({ booked: true }) } }

export const withTools: api.ExternalExecutionProfile = defineExecutionProfile({
  id: 'with-tools',
  tools,
  async execute({ story, callTool, signal }: api.ExternalExecutionContext): Promise<api.ExternalExecutionOutcome> {
    signal.throwIfAborted()
    const { crossing } = await callTool('find', { to: (story.given as { to: string }).to })
    await callTool('book', { crossing })
    const seen = [story.id, story.name, story.agent.id, story.description, story.prompt, story.tags, story.execution?.profile]
    return { decision: 'booked', finalResponse: seen.join('|').replaceAll(' ', '_') }
  },
})

const input: api.ExternalExecutionEvidenceValue = { to: 'Föhr' }
const times = { startedAt: '2026-03-01T10:00:00.000Z', endedAt: '2026-03-01T10:00:01.000Z' }
const toolCalls: api.ExternalToolCallEvidence[] = [
  { callId: 'a', name: 'find', input, sequence: 0, step: 0, status: 'success', output: { crossing: 14 }, durationMs: 1000, ...times },
  { callId: 'b', name: 'book', input: { crossing: 14 }, sequence: 1, step: 1, status: 'error', error: { name: 'Full', message: 'Full.' } },
]
const evidence: api.ExternalExecutionEvidence = {
  source: 'own-framework', toolCalls, provider: 'local', model: 'scripted', finishReason: 'stop', latencyMs: 1000, ...times,
  tokenUsage: { inputTokens: 30, outputTokens: 10, totalTokens: 40, reasoningTokens: 2 },
}

export const withEvidence = defineExecutionProfile({
  id: 'with-evidence',
  tools: {},
  execute: () => ({ decision: 'full', finalResponse: 'The ferry is full.', evidence }),
})
