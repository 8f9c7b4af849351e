// Makes stack traces name lines of the user's source instead of lines of compiled code.
import Module, { type SourceMap } from 'node:module'
import type { ModuleSource, Problem } from './protocol.ts'

const maxCauseLength = 2000
const maxCauses = 4

const files = new Map<string, { mappings: string; map?: SourceMap }>()

export function trace({ path, mappings }: ModuleSource): void {
  files.set(path, { mappings })
}

function format(frame: NodeJS.CallSite): string {
  const path = frame.getFileName() ?? ''
  const file = files.get(path)
  const line = frame.getLineNumber()
  const column = frame.getColumnNumber()
  if (!file || !line || !column) return String(frame)
  file.map ??= new Module.SourceMap({ version: 3, file: '', sourceRoot: '', sources: [path], sourcesContent: [], names: [], mappings: file.mappings })
  const entry = file.map.findEntry(line - 1, column - 1)
  if (!('originalLine' in entry)) return String(frame)
  return String(frame).replace(`${path}:${line}:${column}`, () => `${path}:${entry.originalLine + 1}:${entry.originalColumn + 1}`)
}

Error.prepareStackTrace = (error, frames) => [Error.prototype.toString.call(error), ...frames.map(format)].join('\n    at ')

function explain(thrown: unknown, depth = 1): string {
  if (!(thrown instanceof Error)) return typeof thrown === 'object' && thrown !== null ? 'an object that is not an Error was thrown' : String(thrown)
  const text = `${thrown.name}: ${thrown.message}`
  return thrown.cause === undefined || depth === maxCauses ? text : `${text} (caused by ${explain(thrown.cause, depth + 1)})`
}

/** Describes what was thrown, at the innermost place in the project's own files. */
export function problemOf(thrown: unknown): Problem {
  const whole = explain(thrown)
  // The ellipsis is how a secret that was cut in two is recognised.
  const cause = whole.length > maxCauseLength ? `${whole.slice(0, maxCauseLength - 1)}…` : whole
  const stack = thrown instanceof Error ? String(thrown.stack) : ''
  for (const [, frame = '', line] of stack.matchAll(/^\s+at (?:async )?(.+):(\d+):\d+\)?$/gm)) {
    const source = [frame, frame.slice(frame.indexOf(' (') + 2)].find((path) => files.has(path))
    if (source) return { source, line: Number(line), cause }
  }
  return { cause }
}
