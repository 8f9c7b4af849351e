import { defineExecutionProfile } from '@ethogram/core'

export const profile = defineExecutionProfile({
  id: 'clerk',
  tools: { book: { description: 'Books a crossing.', execute: () => ({ booked: true }) } },
  async execute({ story, callTool }) {
    await callTool('book', { asked: story.prompt })
    return { decision: 'booked', finalResponse: 'Booked.' }
  },
})
