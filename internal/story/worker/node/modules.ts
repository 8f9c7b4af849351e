// Runs the modules that the server compiled. Their code is CommonJS in which each
// import statement first awaits __ethogram.ready, which gives the order of ES modules.
import Module, { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import * as core from './core.ts'
import { isObject, type Fields } from './json.ts'
import type { ModuleSource } from './protocol.ts'
import { trace } from './stack.ts'

/** The parts of Node's loader that give code its own require, __dirname and import(). */
interface Host {
  exports: unknown
  filename: string
  paths: string[]
  require(specifier: string): unknown
  _compile(code: string, filename: string): (context: Context) => () => unknown
}
const Host = Module as unknown as { new (id: string): Host; _nodeModulePaths(folder: string): string[] }

interface Instance extends ModuleSource {
  host?: { exports: unknown }
  /** Set once evaluation has begun. */
  evaluated?: Promise<unknown>
  /** The import that this module is waiting for. */
  awaiting?: Instance
}

/** How the compiler names a module in a require: a marker, a kind and the ID. */
const MARKED = /^ethogram-module-7f3a9c:\w+:(\d+)$/

const instances = new Map<number, Instance>()

/** What compiled code knows as __ethogram. */
class Context {
  /** The body of a file that awaits at the top level. */
  body?: Promise<void>
  private cachedMeta?: object

  constructor(private readonly self: Instance) {}

  async ready(id: number): Promise<void> {
    const target = instances.get(id)!
    // In an import cycle, waiting would never end. The importer continues with what the target has defined so far.
    for (let link: Instance | undefined = target; link; link = link.awaiting) if (link === this.self) return
    this.self.awaiting = target
    try {
      await evaluate(target)
    } finally {
      this.self.awaiting = undefined
    }
  }

  async import(id: number): Promise<unknown> {
    await undefined // let the importer's synchronous code finish first
    await evaluate(instances.get(id)!)
    return namespace(id)
  }

  export(getters: Record<string, () => unknown>): void {
    const host = this.self.host!
    const exports = host.exports as object
    const own = Object.fromEntries(Object.entries(getters).map(([name, get]) => [name, { get, enumerable: true }]))
    // A file's own export hides one from `export *`, which is already there and cannot be redefined.
    if (Object.keys(own).some((name) => Object.hasOwn(exports, name))) {
      host.exports = Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(exports), ...own })
    } else {
      Object.defineProperties(exports, own)
    }
  }

  get meta(): object {
    const filename = this.self.path
    const url = pathToFileURL(filename).href
    const resolve = (specifier: string) => {
      if (/^(\.|\/|\w+:)/.test(specifier)) return new URL(specifier, url).href
      return Module.isBuiltin(specifier) ? `node:${specifier}` : pathToFileURL(createRequire(filename).resolve(specifier)).href
    }
    return (this.cachedMeta ??= { url, filename, dirname: dirname(filename), resolve })
  }
}

function requireCompiled(target: Instance): unknown {
  if (!target.host) {
    if (target.native) requireNative(target)
    else runNow(target)
    target.evaluated ??= Promise.resolve()
  }
  return target.host!.exports
}

function requireNative(instance: Instance): void {
  instance.host = { exports: instance.path === '@ethogram/core' ? core : require(instance.path) }
}

async function loadNative(instance: Instance): Promise<void> {
  if (!instance.esm) return requireNative(instance)
  instance.host = { exports: await import(pathToFileURL(instance.path).href) }
}

/**
 * Starts a module's code. The prefix shares its first line, so that the source map holds.
 * The parentheses tell V8 that the code is about to run; otherwise it parses it three times.
 */
function start(instance: Instance, context: Context, keyword: string, code: string): unknown {
  const host = new Host(instance.path)
  host.filename = instance.path
  host.paths = Host._nodeModulePaths(dirname(instance.path))
  host.require = (specifier) => {
    const id = MARKED.exec(specifier)?.[1]
    return id ? requireCompiled(instances.get(Number(id))!) : Module.prototype.require.call(host, specifier)
  }
  instance.host = host
  const prefix = `return (function (__ethogram) { return (${keyword} () {${instance.esm ? '"use strict";' : ''}`
  return host._compile(`${prefix}${code}}) })`, instance.path)(context).call(instance.esm ? undefined : host.exports)
}

/** Runs a module synchronously, as require must. The awaits are removed, so each import is a plain require. */
function runNow(instance: Instance): void {
  try {
    start(instance, new Context(instance), 'function', instance.code.replace(/^await __ethogram\.ready\(\d+\); /gm, ''))
  } catch (error) {
    instance.host = undefined
    throw error
  }
}

async function run(instance: Instance): Promise<void> {
  if (!instance.esm && !instance.code.includes('await __ethogram.ready(')) return runNow(instance)
  const context = new Context(instance)
  await undefined // unwind the stack, so that a long chain of imports cannot overflow it
  if (instance.host) return
  await start(instance, context, 'async function', instance.code)
  await context.body
}

function evaluate(instance: Instance): Promise<unknown> {
  return (instance.evaluated ??= instance.native ? loadNative(instance) : run(instance))
}

function namespace(id: number): Fields {
  const { esm, host } = instances.get(id)!
  const exports = host!.exports
  if (esm) return exports as Fields
  return isObject(exports) && exports.__esModule ? { default: exports, ...exports } : { ...(exports as object), default: exports }
}

export function add(sources: ModuleSource[]): void {
  for (const source of sources) {
    instances.set(source.id, source)
    if (!source.native) trace(source)
  }
}

/**
 * Evaluates a module once and returns its exports. They are wrapped in an object, because a promise would call an
 * export named `then`.
 */
export async function load(id: number): Promise<{ exports: Fields }> {
  await evaluate(instances.get(id)!)
  return { exports: namespace(id) }
}
