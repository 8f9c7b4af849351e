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

/** Says where and why a value is not JSON, or returns undefined if it is. */
export function whyNotJSON(value: unknown, path: string, allowHoles = true, parents: object[] = []): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : `${path} is ${value}`
  if (typeof value !== 'object') return `${path} is ${value === undefined ? 'undefined' : `a ${typeof value}`}`
  if (parents.includes(value)) return `${path} contains itself`
  if (parents.length >= maxDepth) return `it is nested more than ${maxDepth} levels deep`
  const list = Array.isArray(value)
  if (!list && !isPlainObject(value)) return `${path} is an instance of ${value.constructor?.name ?? 'a class'}`
  if (list && !allowHoles && Object.keys(value).length < value.length) return `${path} has holes`
  if (Object.getOwnPropertySymbols(value).length > 0) return `${path} has a symbol as a key`

  parents.push(value)
  for (const key of Object.keys(value)) {
    const place = list ? `${path}[${key}]` : `${path}.${key}`
    const property = Object.getOwnPropertyDescriptor(value, key)!
    const why = 'value' in property ? whyNotJSON(property.value, place, allowHoles, parents) : `${place} is a getter`
    if (why) return why
  }
  parents.pop()
  return undefined
}

/** Copies a value that is known to be JSON. */
export function clone<T>(value: T): T {
  return JSON.parse(JSON.stringify(value))
}

/**
 * Copies and freezes arrays and plain objects. The originals stay as they are, since the project's
 * other modules share them. Instances, such as a model's client on an Agent, are kept and keep working.
 */
export function frozenCopy<T>(value: T, copies = new Map<unknown, object>()): T {
  if (!Array.isArray(value) && !isPlainObject(value)) return value
  if (copies.has(value)) return copies.get(value) as T
  const copy: object = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value))
  copies.set(value, copy)
  for (const key of Reflect.ownKeys(value)) {
    const property = Object.getOwnPropertyDescriptor(value, key)!
    if ('value' in property) property.value = frozenCopy(property.value, copies)
    Object.defineProperty(copy, key, property)
  }
  return Object.freeze(copy) as T
}
