// Runs one profile, and reports each tool call as it starts and as it ends.
import type { ExternalExecutionContext, ExternalExecutionProfile, Story } from '@ethogram/core'
import { describe } from './describe.ts'
import { clone, frozenCopy, isNonBlank, isObject, whyNotJSON } from './json.ts'
import { load } from './modules.ts'
import { queue, send, type CallError, type ExportName, type Message, type RunRequest } from './protocol.ts'
import { problemOf } from './stack.ts'

const maxNameLength = 200

// Kept from before the project's code runs, which may install fake timers.
const { now } = Date
const { hrtime } = process
const nextTurn = setImmediate

function stopwatch(): () => number {
  const start = hrtime.bigint()
  return () => Math.round(Number(hrtime.bigint() - start) / 1e6)
}

function requireJSONObject(input: unknown, tool: string): void {
  const why = whyNotJSON(input, ['input']) ?? (isObject(input) ? undefined : `input is ${JSON.stringify(input).slice(0, 40)}`)
  if (why) throw new TypeError(`The input of tool "${tool}" must be a JSON object, but ${why}.`)
}

function callError(thrown: unknown): CallError {
  return thrown instanceof Error ? { name: String(thrown.name), message: String(thrown.message) } : { message: 'The tool threw a value that is not an Error.' }
}

/** What a model would be shown of an output that is not plain JSON, or undefined. The tool has run, so this never throws. */
function asJSON(output: unknown): unknown {
  const replace = (_: string, value: unknown) => (value instanceof Error ? callError(value) : typeof value === 'bigint' ? String(value) : value)
  try {
    return JSON.parse(JSON.stringify(output, replace))
  } catch {
    return undefined
  }
}

const keptCallTool: Message = {
  type: 'failed',
  problems: [{ cause: "the callTool of an earlier run was called; use each run's own, or leave out --reuse-workers" }],
}

/** Ends the run that is under way, whose evidence would lack a call. */
let spoil: (() => void) | undefined

class Recorder {
  private started = 0
  pending = 0
  state: 'running' | 'returned' | 'reported' = 'running'

  constructor(private readonly tools: ExternalExecutionProfile['tools']) {}

  callTool = async (name: unknown, input: unknown): Promise<never> => {
    if (this.state === 'reported') {
      spoil?.()
      return new Promise(() => {}) // a fresh worker would be gone by now
    }
    const call = this.started++
    const elapsed = stopwatch()
    const recordedName = isNonBlank(name) ? name.slice(0, maxNameLength) : '(no name)'
    this.pending++
    send({ type: 'call', name: recordedName, input: whyNotJSON(input) ? undefined : input, at: now() })
    if (this.state === 'returned') return new Promise(() => {})

    const finish = (result: { output: unknown } | { error: CallError }) => {
      if (this.state !== 'running') return
      this.pending--
      send({ type: 'return', call, ...result, at: now(), ms: elapsed() })
    }
    try {
      if (name !== recordedName) throw new TypeError(`A tool's name must be a string of 1 to ${maxNameLength} characters.`)
      requireJSONObject(input, recordedName)
      const tool = this.tools[recordedName]
      if (typeof tool?.execute !== 'function') throw new Error(`The profile declares no tool "${recordedName}" with an execute function.`)
      const output = await tool.execute(clone(input))
      const isJSON = !whyNotJSON(output)
      finish({ output: isJSON ? output : asJSON(output) })
      return (isJSON ? clone(output) : output) as never
    } catch (thrown) {
      finish({ error: callError(thrown) })
      throw thrown
    }
  }
}

async function exported({ module, name }: ExportName): Promise<unknown> {
  return (await load(module)).exports[name]
}

function outcomeOf(returned: unknown, ms: number, toolless: boolean): Message {
  if (!isObject(returned) || typeof returned.decision !== 'string' || typeof returned.finalResponse !== 'string') {
    return { type: 'failed', problems: [{ cause: 'execute must return an object in which decision and finalResponse are strings' }] }
  }
  if (returned.evidence === undefined && Array.isArray(returned.toolCalls) && toolless) {
    return { type: 'failed', problems: [{ cause: 'execute returned toolCalls beside decision, where they are not read; put them in evidence' }] }
  }
  const evidence = returned.evidence === undefined ? undefined : describe('evidence', returned.evidence)
  return { type: 'outcome', decision: returned.decision, finalResponse: returned.finalResponse, evidence, toolless, at: now(), ms }
}

/** Returns a check for timers, requests, sockets and child processes that were not there at first. */
function watchResources(): () => boolean {
  const count = (kinds: string[], kind: string) => kinds.filter((other) => other === kind).length
  const before = process.getActiveResourcesInfo()
  return () => {
    const after = process.getActiveResourcesInfo()
    return [...new Set(after)].some((kind) => count(after, kind) > count(before, kind))
  }
}

/** Returns whether the run left nothing behind that could disturb another. */
export async function run(request: RunRequest): Promise<boolean> {
  if (request.config !== undefined) await load(request.config)
  const story = frozenCopy(request.story ? await exported(request.story) : request.inline) as Story
  const profile = (await exported(request.profile)) as ExternalExecutionProfile
  // The Story as this process built it, which is the one to judge the run by.
  const described = request.story && describe('story', story)

  const recorder = new Recorder(profile.tools)
  let controller: AbortController | undefined
  const abort = () => controller?.abort(new Error('The run was cancelled or ran out of time.'))
  const context: ExternalExecutionContext = {
    story,
    callTool: recorder.callTool,
    // Made on demand: it costs milliseconds, and without it SIGTERM should end the process at once.
    get signal() {
      if (!controller) process.once('SIGTERM', abort)
      return (controller ??= new AbortController()).signal
    },
  }

  // These open on first use, and a first console.log would then look like work left behind.
  if (request.reuse) void [process.stdout, process.stderr]
  await new Promise((resolve) => nextTurn(resolve))
  const leftWork = watchResources()
  const elapsed = stopwatch()
  send({ type: 'started', prompt: story.prompt, at: now(), ...described })
  let result: Message
  let spoiled = false
  try {
    const returned = await new Promise((resolve, reject) => {
      spoil = () => resolve((spoiled = true))
      Promise.resolve(profile.execute(context)).then(resolve, reject)
    })
    result = outcomeOf(returned, elapsed(), Object.keys(profile.tools).length === 0)
  } catch (thrown) {
    result = { type: 'failed', problems: [problemOf(thrown)] }
  }
  recorder.state = 'returned'
  // A rejection that nothing handled surfaces here, in the run that caused it.
  await new Promise((resolve) => nextTurn(resolve))
  recorder.state = 'reported'
  process.off('SIGTERM', abort)
  queue(spoiled ? keptCallTool : result)
  return !spoiled && recorder.pending === 0 && !leftWork()
}
