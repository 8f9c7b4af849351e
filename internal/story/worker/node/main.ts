// The worker: loads a project's modules and runs its profiles, one request at a time.
// It judges nothing. Whatever it reports is checked by the server.
import { builtinModules } from 'node:module'
import { claims, describe } from './describe.ts'
import { isPlainObject } from './json.ts'
import { add, load } from './modules.ts'
import { flush, queue, receive, send, type Kind, type Request } from './protocol.ts'
import { run } from './run.ts'
import { problemOf } from './stack.ts'

const orphanCheckMs = 250
const { exit } = process

/** Runs no getter. */
function membersOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value
  return isPlainObject(value) ? Object.values(Object.getOwnPropertyDescriptors(value)).map((property) => property.value) : []
}

async function inspect(entries: { module: number; kind: Kind }[]): Promise<void> {
  const seen = { agent: new Set(), story: new Set(), profile: new Set() }
  const lists: { entry: number; name: string; items: unknown[] }[] = []
  for (const [entry, { module, kind }] of entries.entries()) {
    try {
      const { exports } = await load(module)
      for (const name of Object.keys(exports).sort()) {
        const value = exports[name]
        if (kind === 'story' && !claims(kind, value)) lists.push({ entry, name, items: membersOf(value).filter((item) => claims(kind, item)) })
        if (!claims(kind, value)) continue
        // The same object under another name or in another file is sent without a value.
        queue({ type: 'export', entry, name, ...(seen[kind].has(value) ? { value: undefined } : describe(kind, value)) })
        seen[kind].add(value)
      }
      flush()
    } catch (thrown) {
      send({ type: 'broken', entry, problems: [problemOf(thrown)] })
    }
  }
  for (const { entry, name, items } of lists) if (!items.every((item) => seen.story.has(item))) queue({ type: 'unopened', entry, name })
}

async function answer(request: Request): Promise<boolean> {
  add(request.modules)
  switch (request.op) {
    case 'config':
      send({ type: 'value', ...describe('config', (await load(request.config)).exports.default) })
      return true
    case 'inspect':
      await inspect(request.entries)
      return true
    case 'run':
      return run(request)
  }
}

/** Takes back what `node -e` adds, so that a missing import fails here as it would in production. */
function cleanGlobals(): void {
  const names = [...builtinModules, 'require', 'exports', '__filename', '__dirname']
  for (const name of names) if (!['process', 'console', 'crypto'].includes(name)) Reflect.deleteProperty(globalThis, name)
  process.execArgv = []
}

async function serve(): Promise<void> {
  process.on('uncaughtException', (thrown) => {
    if (process.listenerCount('uncaughtException') > 1) return // the project has a handler of its own
    try {
      send({ type: 'crashed', problems: [problemOf(thrown)] })
    } finally {
      exit(1)
    }
  })
  // This also keeps the process alive while a profile waits for something that never comes.
  const parent = process.ppid
  setInterval(() => process.ppid === parent || process.kill(-process.pid, 'SIGKILL'), orphanCheckMs)

  await undefined // `node -e` restores some globals when its script returns
  cleanGlobals()
  for (;;) {
    let reusable = false
    try {
      reusable = await answer(receive())
    } catch (thrown) {
      send({ type: 'failed', problems: [problemOf(thrown)] })
    }
    send({ type: 'done', reusable })
  }
}

void serve()
