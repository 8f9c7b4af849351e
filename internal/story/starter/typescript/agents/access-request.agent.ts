import { defineAgent } from '@ethogram/core'

export const accessRequestAgent = defineAgent({
  id: 'access-request-agent',
  name: 'Access request agent',
  description: 'Decides whether to grant access to a system or to ask for approval.',
  icon: 'target',
})
