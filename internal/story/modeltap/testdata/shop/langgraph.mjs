import { tool } from '@langchain/core/tools'
import { createReactAgent } from '@langchain/langgraph/prebuilt'
import { ChatOpenAI } from '@langchain/openai'
import { instructions, prompt, tools } from './shop.mjs'

const agent = createReactAgent({
  llm: new ChatOpenAI({ model: 'gpt-4o' }),
  prompt: instructions,
  tools: tools.map(({ name, description, schema, run }) => tool((input) => JSON.stringify(run(input)), { name, description, schema })),
})
const { messages } = await agent.invoke({ messages: [{ role: 'user', content: prompt }] })
console.log(messages.at(-1).content)
