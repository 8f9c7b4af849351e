// An agent on an official TypeScript MCP client. Its arguments are the release line and node_modules.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const [line, modules] = process.argv.slice(2)
const load = createRequire(`${modules}/`)
const { Client, StreamableHTTPClientTransport } = line === '2.x'
  ? load('@modelcontextprotocol/client')
  : { ...load('@modelcontextprotocol/sdk/client/index.js'), ...load('@modelcontextprotocol/sdk/client/streamableHttp.js') }

const { url } = JSON.parse(readFileSync(process.env.ETHOGRAM_MCP_CONFIG, 'utf8')).mcpServers.ethogram
const client = new Client({ name: 'agent', version: '1' }, line === '2.x' ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {})
await client.connect(new StreamableHTTPClientTransport(new URL(url)))
const { tools } = await client.listTools()
const sum = await client.callTool({ name: 'add', arguments: { a: 1, b: 2 } })
const erased = await client.callTool({ name: 'erase', arguments: {} })
const refused = await client.callTool({ name: 'refuse', arguments: {} })
console.log(tools.map((tool) => `${tool.name}:${tool.description}`).join(), sum.structuredContent.sum, erased.content[0].text, refused.isError)
process.exit(0) // with the connection still open, as agents do
