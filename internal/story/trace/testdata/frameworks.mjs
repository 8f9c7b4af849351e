// Runs the real OpenAI Agents SDK and LangGraph on a scripted model, and prints each run as their users would save it.
import { mapChatMessagesToStoredMessages } from '@langchain/core/messages'
import { tool as langChainTool } from '@langchain/core/tools'
import { createReactAgent } from '@langchain/langgraph/prebuilt'
import { ChatOpenAI } from '@langchain/openai'
import { Agent, run, setDefaultOpenAIClient, setTracingDisabled, tool } from '@openai/agents'
import OpenAI from 'openai'
import { z } from 'zod'

// The model asks for both tools, and answers once it has their results.
async function fetch(url, { body }) {
  const calls = body.includes('total') ? [] : [['a', 'find'], ['b', 'approve']]
  const args = '{"id":7}'
  const text = 'Not approved.'
  if (String(url).endsWith('/responses')) {
    const message = { type: 'message', id: 'm', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text, annotations: [] }] }
    const items = calls.map(([id, name]) => ({ type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: args, status: 'completed' }))
    return Response.json({ id: `r${calls.length}`, object: 'response', status: 'completed', output: calls.length ? items : [message] })
  }
  const tool_calls = calls.map(([id, name]) => ({ id, type: 'function', function: { name, arguments: args } }))
  const message = { role: 'assistant', content: calls.length ? null : text, tool_calls }
  return Response.json({ id: `r${calls.length}`, choices: [{ index: 0, finish_reason: calls.length ? 'tool_calls' : 'stop', message }] })
}

const client = { apiKey: 'none', baseURL: 'http://127.0.0.1:9/v1', fetch }
const schema = z.object({ id: z.number() })
const tools = Object.entries({ find: async () => ({ total: 900 }), approve: async () => { throw new Error('away') } })
const print = (recording) => console.log(JSON.stringify(recording))

setTracingDisabled(true)
setDefaultOpenAIClient(new OpenAI(client))
const agent = new Agent({ name: 'a', tools: tools.map(([name, execute]) => tool({ name, description: name, parameters: schema, execute })) })
const { history, output } = await run(agent, 'Refund order 7.')
print(history)
print({ history, output })

for (const useResponsesApi of [false, true]) {
  const graph = createReactAgent({
    llm: new ChatOpenAI({ model: 'm', apiKey: 'none', configuration: client, useResponsesApi }),
    tools: tools.map(([name, execute]) => langChainTool(execute, { name, description: name, schema })),
  })
  const result = await graph.invoke({ messages: [{ role: 'user', content: 'Refund order 7.' }] })
  print(result)
  print(mapChatMessagesToStoredMessages(result.messages))
}
