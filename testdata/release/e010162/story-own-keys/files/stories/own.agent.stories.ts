import { defineStory } from '@ethogram/core'
import { clerk } from '../agents/clerk.agent'

const story = (id: string, keys: object, beside: object = {}, kind = 'tool-called') =>
  defineStory({
    id, name: id, agent: clerk, description: 'Has keys of its own.', given: [], prompt: 'Book one.',
    execution: { kind: 'external-profile', profile: 'clerk' },
    expectations: [{ id: 'books', description: 'Books.', matcher: { kind, tool: 'book' }, ...beside }],
    ...keys,
  })

export const user = story('user', { user: { name: 'Ada', command: 7 }, repeat: 3 })
export const state = story('state', { state: { harbour: 'Wyk' } })
export const dated = story('dated', { state: { since: new Date(0), left: undefined } }, {}, 'tool-not-called')
export const tools = story('tools', { tools: { book: () => ({ booked: false }) } })
export const names = story('names', { tools: ['book'], appliesTo: { region: 'north' }, inject: [() => 1], minPassRate: 95 })
export const cases = story('cases', { cases: [{ seats: 1 }, { seats: 2 }] })
export const tickets = story('tickets', { cases: ['T-1'], repeat: 'daily', user: null })
export const template = story('template', { prompt: 'Book {{seats}}.', cases: [{ count: 1 }] })
export const turns = story('turns', { turns: ['Hello.', 'Book one.'] })
export const empty = story('empty', { turns: [], tools: {}, inject: [] })
export const catches = story('catches', {}, { catches: 'double bookings' })
export const spread = { ...story('spread', { owner: 'Wyk' }), user: 'Ada' }
