# The Stories and the configuration have keys of their author's own, under the names of later options.
stdio: story serve
node: true
vary: [durationMs, latencyMs, duration, startedAt, endedAt]

read:
  - {run: story run --json --reuse-workers, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: user}, reworded: true, save: {revision: structuredContent.data.revision}}
  - {tool: ethogram_get_story, args: {storyId: state}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: dated}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: tools}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: names}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: cases}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: tickets}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: template}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: turns}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: empty}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: spread}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: catches}, reworded: true, save: {digest: structuredContent.data.storyDigest}}
  - tool: ethogram_run_story
    args: {storyId: catches, expectedRevision: '${revision}', expectedStoryDigest: '${digest}', acknowledgeExternalEffects: true}
    reworded: true
