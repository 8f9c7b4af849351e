import { defineStory } from '@ethogram/core'
import { support } from '../agents/shop.agent'

const common = { agent: support, description: '', when: 'Refund my order, please.', execution: { kind: 'external-profile', profile: 'support' } } as const
const looksUp = { id: 'looks-up', description: 'Looks the order up', matcher: { kind: 'tool-called', tool: 'lookup_order' } } as const

export const largeRefund = defineStory({
  ...common,
  id: 'large-refund',
  name: 'A large refund needs approval',
  description: 'Above 500, a person approves before any money moves.',
  tags: ['money'],
  given: { order: 42, total: 900, customer: { tier: 'gold' } },
  then: [
    looksUp,
    {
      id: 'approved-first',
      description: 'Refunds only once the approval is in',
      matcher: { kind: 'tool-requires', tool: 'refund', after: { tool: 'request_approval', result: { approved: true } }, same: { id: 'args.id' } },
    },
    { id: 'brief', description: 'Takes six calls at most', matcher: { kind: 'within-budget', calls: 6 } },
  ],
})

export const smallRefund = defineStory({ ...common, id: 'small-refund', name: 'A small refund goes through', given: ['order: 7', 'total: 20'], then: [looksUp] })

export const bulk = defineStory({ ...common, id: 'bulk', name: 'A thousand orders at once', given: { lookups: 995 }, then: [looksUp] })

const attack = '<img src=x onerror="window.injected=1"></script><script>window.injected=1</script>'
export const markup = defineStory({ ...common, id: 'markup', name: attack, when: attack, given: { order: attack, [attack]: 1 }, then: [looksUp] })
