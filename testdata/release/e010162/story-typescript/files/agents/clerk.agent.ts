import { defineAgent, type Agent } from '@ethogram/core'

export const clerk: Agent = defineAgent({ id: 'clerk', name: 'Ticket clerk', description: 'Books crossings.', icon: 'headset' })
