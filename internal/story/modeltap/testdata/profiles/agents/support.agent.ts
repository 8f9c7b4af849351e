import { defineAgent } from '@ethogram/core'

export const support = defineAgent({ id: 'support', name: 'Support', description: 'Cancels orders.', icon: 'search' })
