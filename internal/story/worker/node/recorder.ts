// Carries out a profile's tool calls, and reports each as it starts and as it ends.
import type { ExternalExecutionProfile } from '@ethogram/core'
import { clone, isNonBlank, isObject, whyNotJSON } from './json.ts'
import { receive, send, type CallError, type StandInAnswer } from './protocol.ts'

const maxNameLength = 200

// Saved before the project's code runs, because that code may install fake timers.
const { now } = Date
const { hrtime } = process
const startTimer = setTimeout

export function stopwatch(): () => number {
  const start = hrtime.bigint()
  return () => Math.round(Number(hrtime.bigint() - start) / 1e6)
}

function requireJSONObject(input: unknown, tool: string): void {
  const why = whyNotJSON(input, ['input']) ?? (isObject(input) ? undefined : `input is ${JSON.stringify(input).slice(0, 40)}`)
  if (why) throw new TypeError(`The input of tool "${tool}" must be a JSON object, but ${why}.`)
}

function callError(thrown: unknown): CallError {
  if (!(thrown instanceof Error)) return { message: 'The tool threw a value that is not an Error.' }
  return { name: String(thrown.name), message: String(thrown.message) }
}

/**
 * Converts an output that is not plain JSON to what a model would be shown, or to undefined. It never throws,
 * because the tool has already run.
 */
function asJSON(output: unknown): unknown {
  const replace = (_: string, value: unknown) =>
    value instanceof Error ? callError(value) : typeof value === 'bigint' ? String(value) : value
  try {
    return JSON.parse(JSON.stringify(output, replace))
  } catch {
    return undefined
  }
}

/** Takes the server's answer to the call that was just reported. */
async function standInResult(): Promise<unknown> {
  const { result, error, delayMs } = receive<StandInAnswer>()
  if (delayMs > 0) await new Promise((resolve) => startTimer(resolve, delayMs))
  if (error) throw new Error(error)
  return result
}

export class Recorder {
  /**
   * Fails the current run. It is called when code uses an earlier run's callTool, because the current run would not
   * record that call.
   */
  static spoil: (() => void) | undefined

  private started = 0
  pending = 0
  state: 'running' | 'returned' | 'reported' = 'running'

  constructor(
    private readonly tools: ExternalExecutionProfile['tools'],
    private readonly standIns: ReadonlySet<unknown>,
  ) {}

  userSays = (text: unknown): void => {
    if (typeof text !== 'string') throw new TypeError('userSays takes the text of a message.')
    if (this.state === 'running') send({ type: 'user', prompt: text })
  }

  callTool = async (name: unknown, input: unknown): Promise<never> => {
    if (this.state === 'reported') {
      Recorder.spoil?.()
      return new Promise(() => {}) // never settles: without worker reuse, the process would have ended by now
    }
    const call = this.started++
    const elapsed = stopwatch()
    const recordedName = isNonBlank(name) ? name.slice(0, maxNameLength) : '(no name)'
    this.pending++
    const recordedInput = whyNotJSON(input) ? undefined : input
    const standIn = this.state === 'running' && name === recordedName && this.standIns.has(name) && isObject(recordedInput)
    send({ type: 'call', name: recordedName, input: recordedInput, standIn, at: now() })
    if (this.state === 'returned') return new Promise(() => {})

    const finish = (result: { output: unknown } | { error: CallError }) => {
      if (this.state !== 'running') return
      this.pending--
      send({ type: 'return', call, ...result, at: now(), ms: elapsed() })
    }
    try {
      if (name !== recordedName) throw new TypeError(`A tool's name must be a string of 1 to ${maxNameLength} characters.`)
      const output = await (standIn ? standInResult() : this.execute(recordedName, input))
      const isJSON = !whyNotJSON(output)
      finish({ output: isJSON ? output : asJSON(output) })
      return (isJSON ? clone(output) : output) as never
    } catch (thrown) {
      finish({ error: callError(thrown) })
      throw thrown
    }
  }

  private execute(name: string, input: unknown): unknown {
    requireJSONObject(input, name)
    const tool = this.tools[name]
    if (typeof tool?.execute !== 'function') throw new Error(`The profile declares no tool "${name}" with an execute function.`)
    return tool.execute(clone(input))
  }
}
