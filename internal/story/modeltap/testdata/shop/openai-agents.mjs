import { Agent, run, tool } from '@openai/agents'
import { instructions, prompt, tools } from './shop.mjs'

const agent = new Agent({
  name: 'support',
  model: 'gpt-4o',
  instructions,
  tools: tools.map(({ name, description, schema, run }) =>
    tool({ name, description, parameters: schema, execute: run, needsApproval: async (_, { id }) => id === 10 }),
  ),
})
const result = await run(agent, prompt)
console.log(result.interruptions.length > 0 ? 'That is not allowed.' : result.finalOutput)
