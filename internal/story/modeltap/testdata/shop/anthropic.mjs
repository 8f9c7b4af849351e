import Anthropic from '@anthropic-ai/sdk'
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod'
import { instructions, prompt, tools } from './shop.mjs'

const message = await new Anthropic().beta.messages.toolRunner({
  model: 'claude-test',
  max_tokens: 1000,
  system: instructions,
  messages: [{ role: 'user', content: prompt }],
  tools: tools.map(({ name, description, schema, run }) =>
    betaZodTool({ name, description, inputSchema: schema, run: (input) => JSON.stringify(run(input)) }),
  ),
})
console.log(message.content[0].text)
