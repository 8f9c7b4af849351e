import { defineStory } from '@ethogram/core'
import type * as api from '@ethogram/core'
import { clerk } from '../agents/clerk.agent'

const to: api.StoryGivenValue = 'Föhr'
const given: api.StoryGiven = { to, party: [2, 1.5, null, true] }
const island: api.Pattern = /^föhr$/i
const found: api.CallFilter = { tool: 'find', args: { to }, argsMatch: { to: island }, result: { crossing: 14 }, status: 'success' }
const same: api.Same = { crossing: 'result.crossing' }

const matchers: api.ExpectationMatcher[] = [
  { kind: 'tool-called', tool: ['find'], exactArgs: { to }, argsSchema: { type: 'object' }, userSaid: 'Book', min: 1, max: 1 } satisfies api.ToolCalledMatcher,
  { kind: 'tool-not-called', tool: 'find', after: 'book', same: 'args' } satisfies api.ToolNotCalledMatcher,
  { kind: 'tool-order', calls: [found, 'book'], mode: 'in-order' } satisfies api.ToolOrderMatcher,
  { kind: 'tool-requires', tool: 'book', after: found, same } satisfies api.ToolRequiresMatcher,
  { kind: 'tool-followed-by', tool: 'find', by: 'book' } satisfies api.ToolFollowedByMatcher,
  { kind: 'only-tools', tools: ['find', 'book'] } satisfies api.OnlyToolsMatcher,
  { kind: 'response', contains: ['books'], matches: /clerk/, decision: 'booked' } satisfies api.ResponseMatcher,
]

const books: api.StoryInput = {
  id: 'books',
  name: 'A crossing is booked',
  agent: clerk,
  description: 'There is room.',
  tags: ['smoke'],
  given,
  when: 'Book me on the next ferry.',
  then: matchers.map((matcher): api.StoryExpectation => ({ id: matcher.kind, description: `Meets ${matcher.kind}`, matcher })),
  execution: { kind: 'external-profile', profile: 'with-tools' },
}
export const booked: api.Story = defineStory(books)

export const full = defineStory({
  id: 'full',
  name: 'The ferry is full',
  agent: clerk,
  description: 'There is no room.',
  given: ['to: Föhr'],
  prompt: 'Book me on the next ferry.',
  expectations: [
    { id: 'cheap', description: 'Is cheap', matcher: { kind: 'within-budget', calls: 2, tokens: 40, ms: 600000 } satisfies api.WithinBudgetMatcher },
    { id: 'books', description: 'Books', failureDescription: 'Did not book', matcher: { kind: 'tool-called', tool: 'book', status: 'success' } },
  ],
  execution: { kind: 'external-profile', profile: 'with-evidence' },
})
