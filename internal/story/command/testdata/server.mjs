// A real stdio server on the official TypeScript SDK. Its argument is node_modules.
import { createRequire } from 'node:module'

const load = createRequire(`${process.argv[2]}/`)
const { McpServer } = load('@modelcontextprotocol/sdk/server/mcp.js')
const { StdioServerTransport } = load('@modelcontextprotocol/sdk/server/stdio.js')
const { z } = load('zod')

const server = new McpServer({ name: 'real', version: '1' })
server.registerTool('add', { description: 'Adds', inputSchema: { a: z.number(), b: z.number() }, outputSchema: { sum: z.number() } },
  ({ a, b }) => ({ content: [], structuredContent: { sum: a + b } }))
server.registerTool('erase', { description: 'Erases' }, () => process.exit(1))
server.registerTool('refuse', { description: 'Refuses' }, () => { throw new Error('Never.') })
await server.connect(new StdioServerTransport())
