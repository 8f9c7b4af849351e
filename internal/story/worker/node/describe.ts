// Turns the project's values into JSON, which the server validates. A value that affects a verdict must already be
// JSON: silently dropping a key from a matcher would weaken the matcher.
import { types } from 'node:util'
import { isObject, isPlainObject, whyNotJSON, type Fields, type Path } from './json.ts'
import type { Described, Kind, Problem } from './protocol.ts'

type Rule = (value: unknown) => unknown

/** The depth limit for values that are converted loosely, such as extra keys that nothing reads. */
const maxLooseDepth = 32

// The state of the current call of describe.
let path: Path = []
let parents: unknown[] = []
let unset: Path[] | undefined
let problems: Problem[] | undefined

function complain(problem: Problem): null {
  problems ??= []
  problems.push(problem)
  return null
}

/** Applies a rule to a child value, with step added to the current path. */
function below(step: string | number, rule: Rule, value: unknown): unknown {
  path.push(step)
  const result = rule(value)
  path.pop()
  return result
}

/** Returns a value unchanged if it is JSON. Otherwise it records a problem. */
function strict(value: unknown): unknown {
  const why = whyNotJSON(value, path)
  return why ? complain({ cause: `only JSON is allowed here, but ${why}` }) : value
}

/** Converts a value to JSON. Each part that JSON cannot hold becomes null. */
function loose(value: unknown): unknown {
  if (typeof value === 'string') return value
  if (!Array.isArray(value) && !isPlainObject(value)) return whyNotJSON(value) ? null : value
  if (parents.includes(value) || path.length > maxLooseDepth) return null
  parents.push(value)
  const result = Array.isArray(value) ? looseList(value) : looseObject(value)
  parents.pop()
  return result
}

/** Converts a RegExp to the server's RE2 syntax. The server validates any other value. */
function pattern(value: unknown): unknown {
  if (!types.isRegExp(value)) return strict(value)
  const flags = value.flags.replace(/[^ims]/g, '')
  return (flags && `(?${flags})`) + (value.sticky ? `\\A(?:${value.source})` : value.source)
}

function patterns(value: unknown): unknown {
  if (!isPlainObject(value)) return strict(value)
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, below(key, pattern, item)]))
}

function list(rule: Rule): Rule {
  return (value) => (Array.isArray(value) ? Array.from(value, (item, i) => below(i, rule, item)) : loose(value))
}

/**
 * Returns a rule for objects. A key in byKey uses its own rule, and may be inherited. Other keys use rest, or are
 * dropped if rest is null.
 */
function object(byKey: Record<string, Rule>, rest: Rule | null = loose): Rule {
  const rules = new Map(Object.entries(byKey))
  const named = Object.keys(byKey)
  return (value) => {
    if (!isObject(value)) return loose(value)
    const keys = Object.keys(value)
    for (const key of named) if (key in value && !keys.includes(key)) keys.push(key)
    const result: Fields = {}
    for (const key of keys) {
      const rule = rules.get(key) ?? rest
      if (!rule) continue
      const item = value[key]
      if (item === undefined) (unset ??= []).push([...path, key])
      else if (key === '__proto__') Object.defineProperty(result, key, { value: below(key, rule, item), enumerable: true })
      else result[key] = below(key, rule, item)
    }
    return result
  }
}

const looseList = list(loose)
const looseObject = object({})
const matchers = list(matcher)
const matcherFields = object(
  {
    ...{ argsMatch: patterns, userSaid: pattern, matches: pattern },
    ...{ after: matcher, by: matcher, calls: matchers, anyOrder: matchers, together: matchers, matchers },
  },
  strict,
)

/** A matcher, or a call filter inside one. */
function matcher(value: unknown): unknown {
  if (!isPlainObject(value)) return strict(value)
  // `args: fixtures.typo` must not become a matcher with no args.
  for (const key of Object.keys(value)) if (value[key] === undefined) below(key, strict, undefined)
  return matcherFields(value)
}

const agent = object({ id: loose, name: loose, description: loose, icon: loose })

const expectations = list(object({ matcher }))

const turn = object({ if: pattern, then: expectations }, strict)

const storyFields = object(
  { id: loose, name: loose, agent, description: loose, given: strict, prompt: loose, expectations, execution: loose, tags: loose },
  null,
)

const storyOptions = object(
  {
    ...{ turns: list(turn), user: strict, state: strict, tools: strict, cases: strict },
    ...{ repeat: strict, minPassRate: strict, appliesTo: matcher, inject: strict },
  },
  null,
)

/**
 * The key under which defineStory records the keys that it dropped, and whether the prompt was left to the turns or
 * the user.
 */
export const notes = Symbol('notes')

/**
 * Describes a Story. A key with an option's name may be the author's own data, so a problem in an option is not an
 * error here. Such problems, and the keys that nothing reads, go to the server in __ethogramNotes.
 */
function story(value: unknown): unknown {
  if (!isObject(value)) return loose(value)
  const options = storyOptions(value) as Fields
  const causes = problems?.map((problem) => problem.cause)
  problems = undefined
  const read = { ...(storyFields(value) as Fields), ...options }
  const noted = (value as { [notes]?: { dropped: string[]; promptIsTurn: boolean } })[notes]
  const dropped = [...(noted?.dropped ?? []), ...Object.keys(value).filter((key) => !(key in read) && key !== '__ethogramType')]
  if (!noted && !causes && dropped.length === 0) return read
  return { ...read, __ethogramNotes: { dropped, problems: causes, promptIsTurn: noted?.promptIsTurn || undefined } }
}

function profile(value: unknown): unknown {
  const { id, tools, execute } = value as Fields
  if (!isObject(tools)) complain({ path: 'tools', cause: 'must be an object; write {} for none' })
  if (typeof execute !== 'function') complain({ path: 'execute', cause: 'must be a function' })
  return { id: loose(id), tools: isObject(tools) ? Object.keys(tools) : [] }
}

const modelFields = object({ ignore: list((value) => (types.isRegExp(value) ? pattern(value) : loose(value))) })

/**
 * Describes the configuration's model. A project may keep a model name or a client under that key; such a value
 * becomes null.
 */
function model(value: unknown): unknown {
  return isPlainObject(value) ? modelFields(value) : null
}

const config = object({ errorPattern: pattern, agents: strict, model }, (value) =>
  // A function or a class instance becomes {}. As null it would mean "the default", which would hide the mistake.
  typeof value === 'function' || (isObject(value) && !isPlainObject(value)) ? {} : loose(value),
)

const evidence = object({
  toolCalls: list(object({ input: strict, output: strict, error: object({ name: loose, message: loose }) })),
  tokenUsage: looseObject,
})

const subjects = { agent, story, profile, config, evidence }

export function describe(what: keyof typeof subjects, value: unknown): Described {
  path = [] // the last call may have ended early, if a getter threw
  parents = []
  unset = problems = undefined
  return { value: subjects[what](value), unset, problems }
}

/**
 * Reports whether an export looks like the given kind, even if it is not valid. An Agent has no type marker, so its
 * id or name decides.
 */
export function claims(kind: Kind, value: unknown): boolean {
  if (!isObject(value)) return false
  if (kind === 'agent') return 'id' in value || 'name' in value
  return value.__ethogramType === (kind === 'story' ? 'story' : 'execution-profile')
}
