// Turns the project's values into JSON for the server, which judges them. Where a value decides
// a verdict it must be JSON already: dropping a key from a matcher would weaken it unseen.
import { types } from 'node:util'
import { isObject, isPlainObject, whyNotJSON, type Fields } from './json.ts'
import type { Described, Kind, Problem } from './protocol.ts'

type Path = (string | number)[]
type Rule = (value: unknown, path: Path) => unknown

/** How deep extra keys, which nothing reads, are followed. */
const maxLooseDepth = 32

const spell = (path: Path) => path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i ? `.${step}` : step)).join('')

class Describer {
  unset: Path[] = []
  problems: Problem[] = []
  private parents: unknown[] = []

  /** Takes a value as it is, if it is JSON. */
  strict: Rule = (value, path) => {
    const why = whyNotJSON(value, spell(path))
    if (!why) return value
    this.problems.push({ cause: `only JSON is allowed here, but ${why}` })
    return null
  }

  /** Takes what JSON can hold of a value, and null for the rest. */
  loose: Rule = (value, path) => {
    if (!Array.isArray(value) && !isPlainObject(value)) return whyNotJSON(value, '') ? null : value
    if (this.parents.includes(value) || path.length > maxLooseDepth) return null
    this.parents.push(value)
    const result = Array.isArray(value) ? this.list(this.loose)(value, path) : this.object({})(value, path)
    this.parents.pop()
    return result
  }

  /** A RegExp becomes the server's syntax; anything else is left for the server to judge. */
  pattern: Rule = (value, path) => {
    if (!types.isRegExp(value)) return this.strict(value, path)
    const flags = value.flags.replace(/[^ims]/g, '')
    return (flags && `(?${flags})`) + (value.sticky ? `\\A(?:${value.source})` : value.source)
  }

  list(rule: Rule): Rule {
    return (value, path) => (Array.isArray(value) ? Array.from(value, (item, i) => rule(item, [...path, i])) : this.loose(value, path))
  }

  /** Applies rules by key and rest to all others. Keys with a rule may be inherited. */
  object(rules: Record<string, Rule>, rest: Rule | null = this.loose): Rule {
    return (value, path) => {
      if (!isObject(value)) return this.loose(value, path)
      const result: Fields = Object.create(null)
      for (const key of new Set([...Object.keys(value), ...Object.keys(rules).filter((key) => key in value)])) {
        const rule = Object.hasOwn(rules, key) ? rules[key] : rest
        if (!rule) continue
        if (value[key] === undefined) this.unset.push([...path, key])
        else result[key] = rule(value[key], [...path, key])
      }
      return result
    }
  }

  patterns: Rule = (value, path) =>
    isPlainObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.pattern(item, [...path, key])]))
      : this.strict(value, path)

  /** A matcher, or a call filter inside one. */
  matcher: Rule = (value, path) => {
    if (!isPlainObject(value)) return this.strict(value, path)
    const { pattern, patterns, matcher } = this
    // `args: fixtures.typo` must not become a matcher with no args.
    for (const key of Object.keys(value)) if (value[key] === undefined) this.strict(undefined, [...path, key])
    const rules = { argsMatch: patterns, userSaid: pattern, matches: pattern, after: matcher, by: matcher, calls: this.list(matcher) }
    return this.object(rules, this.strict)(value, path)
  }

  agent = this.object({ id: this.loose, name: this.loose, description: this.loose, icon: this.loose })

  story = this.object(
    {
      id: this.loose,
      name: this.loose,
      agent: this.agent,
      description: this.loose,
      given: this.strict,
      prompt: this.loose,
      expectations: this.list(this.object({ matcher: this.matcher })),
      execution: this.loose,
      tags: this.loose,
    },
    null,
  )

  profile: Rule = (value) => {
    const { id, tools, execute } = value as Fields
    if (!isObject(tools)) this.problems.push({ path: 'tools', cause: 'must be an object; write {} for none' })
    if (typeof execute !== 'function') this.problems.push({ path: 'execute', cause: 'must be a function' })
    return { id: this.loose(id, []), tools: isObject(tools) ? Object.keys(tools) : [] }
  }

  config = this.object({ errorPattern: this.pattern, agents: this.strict }, (value, path) =>
    // null would mean "the default", and hide the mistake.
    typeof value === 'function' || (isObject(value) && !isPlainObject(value)) ? {} : this.loose(value, path),
  )

  evidence = this.object({
    toolCalls: this.list(this.object({ input: this.strict, output: this.strict, error: this.object({ name: this.loose, message: this.loose }) })),
    tokenUsage: this.object({}),
  })
}

const describer = new Describer()

export function describe(what: Kind | 'config' | 'evidence', value: unknown): Described {
  const unset: Path[] = (describer.unset = [])
  const problems: Problem[] = (describer.problems = [])
  return { value: describer[what](value, []), unset, problems }
}

/** Reports whether an export is meant to be of a kind, valid or not. Agents have no marker. */
export function claims(kind: Kind, value: unknown): boolean {
  if (!isObject(value)) return false
  if (kind === 'agent') return 'id' in value || 'name' in value
  return value.__ethogramType === (kind === 'story' ? 'story' : 'execution-profile')
}
