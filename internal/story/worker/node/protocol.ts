// The messages between the server and the worker. protocol.go is the other half.
import type { ConversationMessage, StandInDescription } from '@ethogram/core'
import { writeSync } from 'node:fs'

/** Given by boot.js. receive blocks, and ends the process when the server hangs up. */
declare const channel: { receive(): string; output: number }

export interface ModuleSource {
  id: number
  path: string
  esm: boolean
  native: boolean
  code: string
  mappings: string
}

export type Kind = 'agent' | 'story' | 'profile'

export interface ExportName {
  module: number
  name: string
}

export interface RunRequest {
  op: 'run'
  config?: number
  profile: ExportName
  /** The Story to run: an export, or else the Story itself. */
  story?: ExportName
  inline?: object
  /** The server means to send this worker another run. */
  reuse?: boolean
  /** A turn after the first continues the run before it. */
  turn: number
  /** What the user says, unless that is the Story's prompt. */
  prompt?: string
  history?: ConversationMessage[]
  standIns?: StandInDescription[]
}

export interface StandInAnswer {
  result: unknown
  error?: string
  delayMs: number
}

export type Request = { modules: ModuleSource[] } & (
  | { op: 'config'; config: number }
  | { op: 'inspect'; entries: { module: number; kind: Kind }[] }
  | RunRequest
)

export interface Problem {
  source?: string
  line?: number
  path?: string
  cause: string
}

/** A value from the project's code, converted to JSON. */
export interface Described {
  value: unknown
  /** The paths of keys whose value was undefined. */
  unset?: (string | number)[][]
  problems?: Problem[]
}

export interface CallError {
  name?: string
  message: string
}

export type Message =
  | ({ type: 'value' } & Described)
  | ({ type: 'export'; entry: number; name: string } & Described)
  | { type: 'unopened'; entry: number; name: string }
  | { type: 'broken'; entry: number; problems: Problem[] }
  | ({ type: 'started'; prompt: string; at: number } & Partial<Described>)
  | { type: 'user'; prompt: string }
  | { type: 'call'; name: string; input?: unknown; standIn: boolean; at: number }
  | { type: 'return'; call: number; output?: unknown; error?: CallError; at: number; ms: number }
  | { type: 'outcome'; decision: string; finalResponse: string; evidence?: Described; toolless: boolean; at: number; ms: number }
  | { type: 'failed' | 'crashed'; problems: Problem[] }
  | { type: 'done'; reusable: boolean }

// Saved before the project's code runs, because that code may replace them.
const { stringify, parse } = JSON
const write = writeSync

export function receive<T extends Request | StandInAnswer = Request>(): T {
  return parse(channel.receive())
}

let unsent = ''

/** Holds a message until the next send. Each write wakes the server, so fewer writes are faster. */
export function queue(message: Message): void {
  unsent += stringify(message) + '\n'
}

/** Writes before it returns, so what was sent survives a crash or an endless loop just after. */
export function send(message: Message): void {
  queue(message)
  flush()
}

export function flush(): void {
  const bytes = Buffer.from(unsent)
  unsent = ''
  for (let at = 0; at < bytes.length; ) at += write(channel.output, bytes, at)
}
