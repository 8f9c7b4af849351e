// Lets Go tests drive the official TypeScript MCP clients: each input line is
// {method, params}, and each output line {result} or {error}.
import { createInterface } from 'node:readline'

const lines = {
  '1.x': async () => ({
    ...(await import('@modelcontextprotocol/sdk/client/index.js')),
    ...(await import('@modelcontextprotocol/sdk/client/stdio.js')),
    ...(await import('@modelcontextprotocol/sdk/client/streamableHttp.js')),
  }),
  '2.x': async () => ({
    ...(await import('@modelcontextprotocol/client')),
    ...(await import('@modelcontextprotocol/client/stdio')),
    options: { versionNegotiation: { mode: { pin: '2026-07-28' } } },
  }),
}

let client

async function connect({ line, url, token, command, args, cwd, env }) {
  const sdk = await lines[line]()
  const headers = token ? { Authorization: `Bearer ${token}` } : {}
  const transport = command
    ? new sdk.StdioClientTransport({ command, args, cwd: cwd || undefined, env: Object.fromEntries(env.map((pair) => pair.split(/=(.*)/s))) })
    : new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
  client = new sdk.Client({ name: 'test', version: '0' }, sdk.options)
  await client.connect(transport)
  // From here on the client checks each result against its tool's output schema.
  return client.listTools()
}

for await (const line of createInterface({ input: process.stdin })) {
  const { method, params } = JSON.parse(line)
  try {
    const result = await (method === 'connect' ? connect(params) : client[method](params ?? undefined))
    console.log(JSON.stringify({ result }))
  } catch (error) {
    console.log(JSON.stringify({ error: { code: Number.isInteger(error.code) ? error.code : 0, message: error.message, data: error.data } }))
  }
}
await client?.close()
