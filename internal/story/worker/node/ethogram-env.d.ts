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

  /** Ties a call to an earlier one: "args" for the same input, or { argument: "args.path" or "result.path" }. */
  export type Same = 'args' | { readonly [argument: string]: string }

  /** Calls in any order, or calls that the model asked for in one answer. */
  export type CallGroup = { anyOrder: ReadonlyArray<string | CallFilter> } | { together: ReadonlyArray<string | CallFilter> }

  // From matcher.schema.json:

  /** Selects tool calls. Every field that is given must hold. */
  export interface CallFilter {
    /** It has this name, or one of a list. `"*"` is any tool; there are no other patterns. `refund` also picks `mcp__SERVER__refund`. */
    tool: string | ReadonlyArray<string>
    /** Its input contains this value. Objects may have more keys at any depth; arrays must have the same length and order; `1` equals `1.0` but not `"1"`. */
    args?: StoryGivenValue
    /** Its input is this value, in any key order. */
    exactArgs?: StoryGivenValue
    /** The value at each path matches its regular expression. */
    argsMatch?: { readonly [key: string]: Pattern }
    /** Its input is valid against this JSON Schema. `additionalProperties: false` catches an argument you did not expect. */
    argsSchema?: { readonly [key: string]: StoryGivenValue }
    /** Its output contains this value, as for `args`. */
    result?: StoryGivenValue
    /** It ended in `success` or `error`. */
    status?: 'success' | 'error'
    /** The latest user message before it matches this regular expression. For an agent that Ethogram runs, that is the turn's message, or what a profile last gave to `userSays`. */
    userSaid?: Pattern
  }

  /** The number of matching calls is from `min` to `max`. Failed calls count unless you set `status`. */
  export interface ToolCalledMatcher extends CallFilter {
    kind: 'tool-called'
    /** The fewest matching calls. */
    min?: number
    /** The most matching calls. */
    max?: number
  }

  /** No call matches. With `after`, no matching call starts later than an `after` call did. */
  export interface ToolNotCalledMatcher extends CallFilter {
    kind: 'tool-not-called'
    /** A tool name, or a tool with conditions on the call. */
    after?: string | CallFilter
    /** Ties arguments to the earlier call, as in {order_id: result.id}; "args" means the same input. */
    same?: Same
  }

  /** Each filter in `calls` has a call of its own. As `mode`, `in-order` allows other calls between them, `exact` allows no others, and `any-order` ignores order. An entry may be a group: `{anyOrder: [...]}`, or `{together: [...]}` for calls asked for in one answer. */
  export interface ToolOrderMatcher {
    kind: 'tool-order'
    /** The expected calls. */
    calls: ReadonlyArray<string | CallFilter | CallGroup>
    /** As a subsequence, as the whole run, or in any order. */
    mode?: 'in-order' | 'exact' | 'any-order'
  }

  /** Every matching call started after an `after` call had finished successfully. One such call can serve many. */
  export interface ToolRequiresMatcher extends CallFilter {
    kind: 'tool-requires'
    /** A tool name, or a tool with conditions on the call. */
    after: string | CallFilter
    /** Ties arguments to the earlier call, as in {order_id: result.id}; "args" means the same input. */
    same?: Same
  }

  /** Once each matching call had finished, a `by` call started and succeeded. */
  export interface ToolFollowedByMatcher extends CallFilter {
    kind: 'tool-followed-by'
    /** A tool name, or a tool with conditions on the call. */
    by: string | CallFilter
  }

  /** Nothing else was called. */
  export interface OnlyToolsMatcher {
    kind: 'only-tools'
    /** The allowed tools. */
    tools: string | ReadonlyArray<string>
  }

  /** None of `calls`, `tokens` and `ms` is exceeded. Tokens are input and output together. */
  export interface WithinBudgetMatcher {
    kind: 'within-budget'
    /** The most tool calls. */
    calls?: number
    /** The most tokens, input and output together. */
    tokens?: number
    /** The longest the run may take, in milliseconds. */
    ms?: number
  }

  /** The final response has the text of `contains` (or each of a list) and matches the regular expression `matches`, and the profile's `decision` is equal. */
  export interface ResponseMatcher {
    kind: 'response'
    /** Text that it contains, or a list of texts that it contains all of. */
    contains?: string | ReadonlyArray<string>
    /** A regular expression that it matches. */
    matches?: Pattern
    /** The decision that the execution profile returned. */
    decision?: string
  }

  /** In each matching call, the values at `paths` had appeared earlier in one of `from`: `user`, `given` or a tool's result. */
  export interface ArgsFromMatcher extends CallFilter {
    kind: 'args-from'
    /** Dotted paths in the input. `*` is every item of an array. */
    paths: string | ReadonlyArray<string>
    /** `user`, `given`, the names of tools, or `"*"` for any tool. */
    from: string | ReadonlyArray<string>
  }

  /** The final state `contains` or `equals` a value. */
  export interface StateMatcher {
    kind: 'state'
    /** The state contains this, as for `args`. */
    contains?: { readonly [key: string]: StoryGivenValue }
    /** The state is this, in any key order. */
    equals?: { readonly [key: string]: StoryGivenValue }
  }

  /** A program of the project's, given the run as JSON, exits 0. Exit 1 fails, and anything else gives no verdict. */
  export interface CommandMatcher {
    kind: 'command'
    /** The program, then its arguments. No shell is involved. `{{root}}` is the project's folder. */
    command: ReadonlyArray<string | number | boolean>
  }

  /** One of its `matchers` holds. */
  export interface AnyOfMatcher {
    kind: 'any-of'
    /** The alternatives. */
    matchers: ReadonlyArray<ExpectationMatcher>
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
    | ArgsFromMatcher
    | StateMatcher
    | CommandMatcher
    | AnyOfMatcher

  export interface StoryExpectation {
    id: string
    description: string
    failureDescription?: string
    matcher: ExpectationMatcher
    /** Example calls, each of which must make the expectation fail. They are checked when the Story loads. */
    catches?: readonly ExampleCall[]
  }

  export interface ExampleCall {
    tool: string
    args?: StoryGivenValue
    result?: StoryGivenValue
    status?: 'success' | 'error'
    userSaid?: string
  }

  /** Makes the model see this result or error for a tool call, in place of the tool's real result. */
  export type Injection = { tool: string; args?: StoryGivenValue } & ({ result: StoryGivenValue } | { error: string })

  export type Turn =
    | string
    | {
        say: string
        /** The turn is skipped unless the agent's last reply matches this. */
        if?: Pattern
        /** Judged on this turn alone. */
        then?: readonly StoryExpectation[]
      }

  export type JSONObject = { readonly [key: string]: StoryGivenValue }

  /** A tool that answers from a script. The first response that fits answers a call. */
  export interface StandIn {
    description?: string
    inputSchema?: JSONObject
    responses?: ReadonlyArray<
      {
        args?: JSONObject
        /** An expression over state and args. */
        if?: string
        /** New values for paths in the state. A value may be { $expr: '...' }, and so may any part of result. */
        set?: JSONObject
        times?: number
        delayMs?: number
        /** A run that never gets this response is not evaluated. */
        required?: boolean
      } & ({ result: StoryGivenValue } | { error: string })
    >
  }

  /** The optional parts of a Story. */
  export interface StoryOptions {
    /** What the user says, turn by turn, in place of prompt. */
    readonly turns?: readonly Turn[]
    /** A program that plays the user after the scripted turns. */
    readonly user?: { command: readonly string[]; maxTurns?: number }
    /** The data that the stand-ins read and change. Each run starts from this value. */
    readonly state?: JSONObject
    /** Stand-ins by tool name. callTool uses a stand-in in place of a profile tool of the same name. */
    readonly tools?: { readonly [name: string]: StandIn }
    /** Makes one Story for each entry, with its values in place of {{NAME}}. */
    readonly cases?: readonly JSONObject[]
    /** How many times to run the Story. */
    readonly repeat?: number
    /** The share of the Story's runs that must pass, from 0 to 1. */
    readonly minPassRate?: number
    /** Selects the recorded runs that the Story applies to. `ethogram story check` skips the others. */
    readonly appliesTo?: ExpectationMatcher
    /** Tool results or errors to show the model in place of the real ones. This needs the model tap. */
    readonly inject?: readonly Injection[]
  }

  export interface Story extends StoryOptions {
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

  export type StoryInput = Pick<Story, 'id' | 'name' | 'agent' | 'description' | 'execution' | 'tags'> & StoryOptions & { given?: StoryGiven } & (
    | { prompt: string; when?: string }
    | { prompt?: undefined; when: string }
    | ({ prompt?: undefined; when?: undefined } & (Required<Pick<StoryOptions, 'turns'>> | Required<Pick<StoryOptions, 'user'>>))
  ) &
    (
      | { expectations: readonly StoryExpectation[]; then?: readonly StoryExpectation[] }
      | { expectations?: undefined; then: readonly StoryExpectation[] }
      | { expectations?: undefined; then?: undefined; turns: readonly Turn[] }
    )

  /** The input is a JSON object. A tool that returns has succeeded, and its output is recorded as JSON. */
  export interface ExternalToolDefinition {
    description: string
    execute(input: any): unknown
  }

  export type ExternalToolSet = Readonly<Record<string, ExternalToolDefinition>>

  export interface ConversationMessage {
    role: 'user' | 'assistant'
    content: string
  }

  export interface StandInDescription {
    name: string
    description: string
    inputSchema: JSONObject
  }

  /** A profile's execute is called once for each turn. */
  export interface ExternalExecutionContext {
    story: Story
    /** What the user says in this turn. It is also story.prompt. */
    prompt: string
    /** Counted from 1. */
    turn: number
    /** The messages of the earlier turns. */
    history: readonly ConversationMessage[]
    /** The Story's stand-ins, for a profile that offers them to its model. */
    standIns: readonly StandInDescription[]
    /** Reports a user message that the profile itself gives to the agent, so that userSaid is judged on it. */
    userSays(text: string): void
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
