import { defineAgent } from '@ethogram/core'

export const support = defineAgent({ id: 'support', name: 'Support agent', description: '', icon: 'headset' })
export const triage = defineAgent({ id: 'triage', name: 'Triage agent', description: '', icon: 'search' })
