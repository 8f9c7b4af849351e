export default {
  name: "ferry",
  agentDirectories: ['agents'],
  storyDirectories: ['stories'],
  executionDirectories: ['execution'],
}
