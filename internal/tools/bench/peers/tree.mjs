// Prints mistreevous's nanoseconds a tick on a sequence of 111 selectors of 8 blackboard
// conditions. Only the last of each holds, so all 1,000 nodes are visited.
import { BehaviourTree } from 'mistreevous'

const board = new Map(Array.from({ length: 8 }, (_, c) => [`k${c}`, c === 7]))
const selectors = Array.from({ length: 111 }, () => ({
  type: 'selector',
  children: [...board.keys()].map((key) => ({ type: 'condition', call: 'check', args: [key, true] })),
}))
const tree = new BehaviourTree(
  { type: 'root', child: { type: 'sequence', children: selectors } },
  { check: (key, expected) => board.get(key) === expected },
)

function time(ticks) {
  const start = process.hrtime.bigint()
  for (let i = 0; i < ticks; i++) tree.step()
  return Number(process.hrtime.bigint() - start) / ticks
}
time(5000) // lets the JIT settle
console.log(Math.min(time(5000), time(5000), time(5000)))
