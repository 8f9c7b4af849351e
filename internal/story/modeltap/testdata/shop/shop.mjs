// The tools that the Node agents share. Nothing in this folder's agents knows of Ethogram.
import { z } from 'zod'

const order = z.object({ id: z.number() })

function approve({ id }) {
  if (id === 13) throw new Error('the manager is away')
  return { approved: true }
}

export const instructions = `You work in the shop at ${process.cwd()}. Today is ${new Date().toDateString()}.`
export const prompt = process.argv[2]
export const tools = [
  { name: 'lookup_order', description: 'Finds an order.', schema: order, run: ({ id }) => ({ id, total: 900 }) },
  { name: 'request_approval', description: 'Asks a manager.', schema: order, run: approve },
  { name: 'refund', description: 'Pays an order back.', schema: order, run: () => ({ paid: true }) },
]
