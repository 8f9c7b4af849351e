// Written by `ethogram init`, which also keeps it up to date. Do not edit.
// The ethogram binary supplies this module at run time; these types are for editors and tsc.

declare module '@ethogram/core' {
  export type StoryGivenValue = null | boolean | number | string | readonly StoryGivenValue[] | { readonly [key: string]: StoryGivenValue }

  /** The situation a Story starts from: JSON, or lines that by convention read `key: value`. */
  export type StoryGiven = readonly string[] | { readonly [key: string]: StoryGivenValue }

  export interface Agent {
    id: string
    name: string
    description: string
    icon: 'headset' | 'target' | 'search'
  }

  /** A regular expression in RE2 syntax: no lookaround and no backreferences. */
  export type Pattern = string | RegExp

  /** Selects tool calls. Every field that is given must hold. */
  export interface CallFilter {
    /** A name, several names, or "*". A name also matches mcp__SERVER__name. */
    tool: string | readonly string[]
    /** The input contains this: objects by subset, arrays whole and in order. */
    args?: StoryGivenValue
    /** The input equals this, key order aside. */
    exactArgs?: StoryGivenValue
    /** The value at each dotted path of the input matches its pattern. */
    argsMatch?: { readonly [path: string]: Pattern }
    /** The input is valid against this JSON Schema. */
    argsSchema?: { readonly [keyword: string]: StoryGivenValue }
    /** The output contains this, as for args. */
    result?: StoryGivenValue
    status?: 'success' | 'error'
    /** The latest user message before the call matches. */
    userSaid?: Pattern
  }

  /** Ties a call to an earlier one: "args" for the same input, or { argument: "args.path" or "result.path" }. */
  export type Same = 'args' | { readonly [argument: string]: string }

  /** The number of matching calls is from min (1) to max. */
  export interface ToolCalledMatcher extends CallFilter {
    kind: 'tool-called'
    min?: number
    max?: number
  }

  /** No call matches; with `after`, none that follows such a call. */
  export interface ToolNotCalledMatcher extends CallFilter {
    kind: 'tool-not-called'
    after?: string | CallFilter
    same?: Same
  }

  /** Each filter has a call of its own: as a subsequence (the default), as the whole run, or in any order. */
  export interface ToolOrderMatcher {
    kind: 'tool-order'
    calls: readonly (string | CallFilter)[]
    mode?: 'in-order' | 'exact' | 'any-order'
  }

  /** Every matching call started after an `after` call had finished successfully. */
  export interface ToolRequiresMatcher extends CallFilter {
    kind: 'tool-requires'
    after: string | CallFilter
    same?: Same
  }

  /** After every matching call, a `by` call started and succeeded. */
  export interface ToolFollowedByMatcher extends CallFilter {
    kind: 'tool-followed-by'
    by: string | CallFilter
  }

  /** No other tool was called. */
  export interface OnlyToolsMatcher {
    kind: 'only-tools'
    tools: readonly string[]
  }

  /** None of the limits is exceeded. */
  export interface WithinBudgetMatcher {
    kind: 'within-budget'
    calls?: number
    tokens?: number
    ms?: number
  }

  /** All that are given hold for the final response and the decision. */
  export interface ResponseMatcher {
    kind: 'response'
    contains?: string | readonly string[]
    matches?: Pattern
    decision?: string
  }

  export type ExpectationMatcher =
    | ToolCalledMatcher
    | ToolNotCalledMatcher
    | ToolOrderMatcher
    | ToolRequiresMatcher
    | ToolFollowedByMatcher
    | OnlyToolsMatcher
    | WithinBudgetMatcher
    | ResponseMatcher

  export interface StoryExpectation {
    id: string
    description: string
    failureDescription?: string
    matcher: ExpectationMatcher
  }

  export interface Story {
    readonly __ethogramType: 'story'
    readonly id: string
    readonly name: string
    readonly agent: Agent
    readonly description: string
    readonly given: StoryGiven
    readonly prompt: string
    readonly expectations: readonly StoryExpectation[]
    /** Names the execution profile that runs the Story. */
    readonly execution?: { kind: 'external-profile'; profile: string }
    /** For `ethogram story run --tag`. */
    readonly tags?: readonly string[]
  }

  export type StoryInput = Pick<Story, 'id' | 'name' | 'agent' | 'description' | 'execution' | 'tags'> & { given?: StoryGiven } & (
    | { prompt: string; when?: string }
    | { prompt?: undefined; when: string }
  ) &
    (
      | { expectations: readonly StoryExpectation[]; then?: readonly StoryExpectation[] }
      | { expectations?: undefined; then: readonly StoryExpectation[] }
    )

  /** Input and output are JSON objects. */
  export interface ExternalToolDefinition {
    description: string
    execute(input: any): object | Promise<object>
  }

  export type ExternalToolSet = Readonly<Record<string, ExternalToolDefinition>>

  export interface ExternalExecutionContext {
    story: Story
    /** Calls one of the profile's tools and records the call. */
    callTool(name: string, input: object): Promise<Record<string, any>>
    /** Aborts when the run is cancelled or runs out of time. Half a second later the process is killed. */
    signal: AbortSignal
  }

  export type ExternalExecutionEvidenceValue = StoryGivenValue

  export type ExternalToolCallEvidence = {
    callId: string
    name: string
    input: ExternalExecutionEvidenceValue
    /** The call's index in toolCalls. */
    sequence: number
    /** Calls of one step may overlap; a later step starts when they have finished. */
    step?: number
    startedAt?: string
    endedAt?: string
    durationMs?: number
  } & ({ status: 'success'; output?: ExternalExecutionEvidenceValue } | { status: 'error'; error?: { name?: string; message: string } })

  /** What an agent's own framework recorded, for agents that do not use callTool. */
  export interface ExternalExecutionEvidence {
    source: string
    toolCalls: readonly ExternalToolCallEvidence[]
    provider?: string
    model?: string
    finishReason?: string
    startedAt?: string
    endedAt?: string
    latencyMs?: number
    tokenUsage?: { inputTokens?: number; outputTokens?: number; totalTokens?: number; reasoningTokens?: number }
  }

  export interface ExternalExecutionOutcome {
    decision: string
    finalResponse: string
    evidence?: ExternalExecutionEvidence
  }

  export interface ExternalExecutionProfile {
    readonly __ethogramType?: 'execution-profile'
    id: string
    tools: ExternalToolSet
    execute(context: ExternalExecutionContext): ExternalExecutionOutcome | Promise<ExternalExecutionOutcome>
  }

  export function defineAgent<T extends Agent>(agent: T): T
  export function defineStory(story: StoryInput): Story
  export function defineExecutionProfile(profile: ExternalExecutionProfile): ExternalExecutionProfile
}
