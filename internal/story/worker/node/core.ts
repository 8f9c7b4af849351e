// The module that projects import as @ethogram/core. The server checks everything again;
// the checks here throw early so that the error has the author's line.
import type * as api from '@ethogram/core'
import { notes } from './describe.ts'
import { frozenCopy, isNonBlank, isObject, whyNotJSON } from './json.ts'

const verdictKeys = ['passed', 'failed', 'status', 'verdict']

function requireText(value: unknown, what: string): asserts value is string {
  if (!isNonBlank(value)) throw new Error(`${what} must be a string that is not blank.`)
}

export const defineAgent: typeof api.defineAgent = (agent) => {
  requireText(agent?.id, "An Agent's id")
  requireText(agent.name, `The name of Agent "${agent.id}"`)
  return agent
}

export const defineExecutionProfile: typeof api.defineExecutionProfile = (profile) => {
  requireText(profile?.id, "An execution profile's id")
  if (typeof profile.execute !== 'function') throw new Error(`Execution profile "${profile.id}" needs an execute function.`)
  return { ...profile, __ethogramType: 'execution-profile' }
}

export const defineStory: typeof api.defineStory = (input) => {
  requireText(input?.id, "A Story's id")
  const owner = `Story "${input.id}"`
  requireText(input.name, `The name of ${owner}`)
  const options = optionsOf(input)
  const turns = Array.isArray(options.turns) ? options.turns : undefined
  const [first] = turns ?? []
  const asked = input.prompt ?? input.when
  const prompt = asked ?? (typeof first === 'string' ? first : first?.say) ?? ''
  if (!options.user) requireText(prompt, `The prompt (or "when") of ${owner}`)
  const expectations = input.expectations ?? input.then ?? []
  if (!turns || expectations.length > 0) checkExpectations(expectations, owner)
  const dropped = Object.keys(input).filter((key) => !storyKeys.includes(key))
  return {
    __ethogramType: 'story',
    id: input.id,
    name: input.name,
    agent: input.agent,
    description: input.description,
    given: checkedGiven(input.given ?? [], owner),
    prompt,
    expectations: frozenCopy(expectations), // a run that changes a shared fixture must not change them
    ...(input.execution && { execution: input.execution }),
    ...(input.tags && { tags: input.tags }),
    ...options,
    ...((dropped.length > 0 || asked !== prompt) && { [notes]: { dropped, promptIsTurn: asked !== prompt } }),
  }
}

const optionKeys = ['turns', 'user', 'state', 'tools', 'cases', 'repeat', 'minPassRate', 'appliesTo', 'inject'] as const
const storyKeys = [
  ...['id', 'name', 'agent', 'description', 'given', 'prompt', 'when', 'expectations', 'then', 'execution', 'tags'],
  ...optionKeys,
]

/**
 * Copies the Story's options without checking them. The server decides whether each is an option or the author's
 * own key of that name.
 */
function optionsOf(input: api.StoryOptions): api.StoryOptions {
  return Object.fromEntries(optionKeys.filter((key) => input[key] !== undefined).map((key) => [key, frozenCopy(input[key])]))
}

function checkedGiven(given: api.StoryGiven, owner: string): api.StoryGiven {
  if (Array.isArray(given) && !given.every((line) => typeof line === 'string')) {
    throw new Error(`The "given" of ${owner} is an array, so it must hold only strings.`)
  }
  const why = whyNotJSON(given, ['given'], false)
  if (why) throw new Error(`The "given" of ${owner} must be JSON, but ${why}.`)
  return frozenCopy(given)
}

function checkExpectations(expectations: unknown, owner: string): asserts expectations is readonly api.StoryExpectation[] {
  if (!Array.isArray(expectations) || expectations.length === 0) {
    throw new Error(`${owner} needs at least one expectation in "expectations" (or "then").`)
  }
  const ids = new Set<string>()
  for (const expectation of expectations) {
    if (!isObject(expectation)) throw new Error(`Each expectation of ${owner} must be an object.`)
    requireText(expectation.id, `The id of each expectation of ${owner}`)
    const what = `expectation "${expectation.id}" of ${owner}`
    if (ids.has(expectation.id)) throw new Error(`There is more than one ${what}.`)
    ids.add(expectation.id)
    requireText(expectation.description, `The description of ${what}`)
    if (!isObject(expectation.matcher)) throw new Error(`The ${what} needs a matcher.`)
    const verdictKey = verdictKeys.find((key) => Object.hasOwn(expectation, key))
    if (verdictKey) throw new Error(`The ${what} has the key "${verdictKey}", but only a run can give a verdict.`)
  }
}
