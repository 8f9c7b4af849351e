// What counts as JSON. JSON.stringify would quietly turn a Date or a NaN into something else.

/** The server reads no deeper than 512, and wraps values in a few levels of its own. */
const maxDepth = 400

export type Fields = Record<string, unknown>

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function isPlainObject(value: unknown): value is Fields {
  if (!isObject(value)) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null
}

export function isNonBlank(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== ''
}

export type Path = (string | number)[]

const spell = (path: Path): string => path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i ? `.${step}` : step)).join('')

/** Says where and why a value is not JSON, or returns undefined if it is. path leads to the value. */
export function whyNotJSON(value: unknown, path: Path = [], allowHoles = true, parents: object[] = []): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : `${spell(path)} is ${value}`
  if (typeof value !== 'object') return `${spell(path)} is ${value === undefined ? 'undefined' : `a ${typeof value}`}`
  if (parents.includes(value)) return `${spell(path)} contains itself`
  if (parents.length >= maxDepth) return `it is nested more than ${maxDepth} levels deep`
  const list = Array.isArray(value)
  if (!list && !isPlainObject(value)) return `${spell(path)} is an instance of ${value.constructor?.name ?? 'a class'}`
  const keys = Object.keys(value)
  if (list && !allowHoles && keys.length < value.length) return `${spell(path)} has holes`
  if (Object.getOwnPropertySymbols(value).length > 0) return `${spell(path)} has a symbol as a key`

  let why: string | undefined
  parents.push(value)
  for (let i = 0; i < keys.length && !why; i++) {
    const key = keys[i]!
    const property = Object.getOwnPropertyDescriptor(value, key)!
    path.push(list ? Number(key) : key)
    why = 'value' in property ? whyNotJSON(property.value, path, allowHoles, parents) : `${spell(path)} is a getter`
    path.pop()
  }
  parents.pop()
  return why
}

/** Copies a value that is known to be JSON. */
export function clone<T>(value: T): T {
  return JSON.parse(JSON.stringify(value))
}

const frozen = new WeakSet<object>()

/**
 * Copies and freezes arrays and plain objects. The originals stay as they are, since the project's
 * other modules share them. Instances, such as a model's client on an Agent, are kept and keep working.
 */
export function frozenCopy<T>(value: T): T {
  const copy = freeze(value, new Map())
  if (copy !== value) frozen.add(copy as object)
  return copy as T
}

function freeze(value: unknown, copies: Map<unknown, object>): unknown {
  if ((!Array.isArray(value) && !isPlainObject(value)) || frozen.has(value)) return value
  if (copies.has(value)) return copies.get(value)
  const copy: Fields = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value))
  copies.set(value, copy)
  for (const key of Reflect.ownKeys(value)) {
    const property = Object.getOwnPropertyDescriptor(value, key)!
    if ('value' in property) property.value = freeze(property.value, copies)
    // Assignment is many times as fast, and does the same for an ordinary key.
    if ('value' in property && property.enumerable && !(key in copy)) copy[key as string] = property.value
    else Object.defineProperty(copy, key, property)
  }
  return Object.freeze(copy)
}
