import { defineExecutionProfile } from '@ethogram/core'

const tool = (ms: number, answer: object) => ({
  description: '',
  execute: (input: object) => new Promise<object>((resolve) => (ms ? setTimeout : queueMicrotask)(() => resolve({ ...input, ...answer }), ms)),
})

export default defineExecutionProfile({
  id: 'support',
  tools: {
    lookup_order: tool(0, { total: 900 }),
    check_policy: tool(12, { needsApproval: true }),
    request_approval: tool(60, { approved: true }),
    refund: tool(25, { refunded: true }),
    send_email: { description: '', execute: () => Promise.reject(new Error('The mailbox is full.')) },
  },
  async execute({ story, callTool }) {
    const { order: id = 0, lookups = 0 } = story.given as { order?: unknown; lookups?: number }
    for (let i = 0; i <= lookups; i++) await callTool('lookup_order', { id })
    await callTool('check_policy', { total: 900 })
    // The fault: the refund does not wait for the approval.
    const approval = callTool('request_approval', { id })
    await Promise.all([approval, callTool('refund', { id, amount: 900 })])
    await callTool('send_email', { about: id }).catch(() => {})
    return { decision: 'refunded', finalResponse: `I have refunded order ${id}.` }
  },
})
