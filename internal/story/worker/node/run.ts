// Runs one turn of a profile.
import type { ExternalExecutionContext, ExternalExecutionProfile, Story } from '@ethogram/core'
import { describe } from './describe.ts'
import { frozenCopy, isObject } from './json.ts'
import { load } from './modules.ts'
import { queue, send, type ExportName, type Message, type RunRequest } from './protocol.ts'
import { Recorder, stopwatch } from './recorder.ts'
import { problemOf } from './stack.ts'

// Saved before the project's code runs, because that code may install fake timers.
const { now } = Date
const nextTurn = setImmediate

const keptCallTool: Message = {
  type: 'failed',
  problems: [{ cause: "the callTool of an earlier run was called; use each run's own, or leave out --reuse-workers" }],
}

async function exported({ module, name }: ExportName): Promise<unknown> {
  return (await load(module)).exports[name]
}

function outcomeOf(returned: unknown, ms: number, toolless: boolean): Message {
  if (!isObject(returned) || typeof returned.decision !== 'string' || typeof returned.finalResponse !== 'string') {
    return { type: 'failed', problems: [{ cause: 'execute must return an object in which decision and finalResponse are strings' }] }
  }
  if (returned.evidence === undefined && Array.isArray(returned.toolCalls) && toolless) {
    const cause = 'execute returned toolCalls beside decision, where they are not read; put them in evidence'
    return { type: 'failed', problems: [{ cause }] }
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

/** What the turns of one run share. An agent that is made in the first turn may keep its callTool. */
let current: { story: Story; profile: ExternalExecutionProfile; recorder: Recorder; leftWork: () => boolean }

async function begin(request: RunRequest): Promise<typeof current> {
  if (request.config !== undefined) await load(request.config)
  const story = frozenCopy(request.story ? await exported(request.story) : request.inline) as Story
  const profile = (await exported(request.profile)) as ExternalExecutionProfile
  // Node opens these streams on first use. Open them now, or the first console.log would look like a resource that
  // the run left open.
  if (request.reuse) void [process.stdout, process.stderr]
  await new Promise((resolve) => nextTurn(resolve))
  const recorder = new Recorder(profile.tools, new Set(request.standIns?.map((tool) => tool.name)))
  return { story, profile, recorder, leftWork: watchResources() }
}

/** Runs one turn. Returns whether the run has left nothing behind that could disturb another. */
export async function run(request: RunRequest): Promise<boolean> {
  if (request.turn === 1) current = await begin(request)
  const { story, profile, recorder, leftWork } = current
  // The run is judged by the Story as this process built it, so the server is sent that Story.
  const described = request.turn === 1 && request.story && describe('story', story)
  const prompt = request.prompt ?? story.prompt

  let controller: AbortController | undefined
  const abort = () => controller?.abort(new Error('The run was cancelled or ran out of time.'))
  const context: ExternalExecutionContext = {
    story: prompt === story.prompt ? story : Object.freeze({ ...story, prompt }),
    prompt,
    turn: request.turn,
    history: request.history ?? [],
    standIns: request.standIns ?? [],
    callTool: recorder.callTool,
    userSays: recorder.userSays,
    // The signal is created on first use, because that takes milliseconds. If nothing uses it, SIGTERM ends the
    // process at once.
    get signal() {
      if (!controller) process.once('SIGTERM', abort)
      return (controller ??= new AbortController()).signal
    },
  }

  const elapsed = stopwatch()
  send({ type: 'started', prompt, at: now(), ...described })
  recorder.state = 'running'
  let result: Message
  let spoiled = false
  try {
    const returned = await new Promise((resolve, reject) => {
      Recorder.spoil = () => resolve((spoiled = true))
      Promise.resolve(profile.execute(context)).then(resolve, reject)
    })
    result = outcomeOf(returned, elapsed(), Object.keys(profile.tools).length === 0 && !request.standIns)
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
