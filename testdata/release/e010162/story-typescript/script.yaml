# The project uses every export and field of the authoring API.
stdio: story serve
node: true
made: [.ethogram] # which no revision covers
vary: [durationMs, latencyMs, duration, startedAt, endedAt]

make:
  - {run: story run --report json=.ethogram/run.json}

read:
  - {tool: ethogram_get_story, args: {storyId: books}, reworded: true, save: {revision: structuredContent.data.revision}}
  - {tool: ethogram_get_story, args: {storyId: full}, reworded: true, save: {digest: structuredContent.data.storyDigest}}
  - tool: ethogram_run_story
    args: {storyId: full, expectedRevision: '${revision}', expectedStoryDigest: '${digest}', acknowledgeExternalEffects: true}
    reworded: true
  - {run: story run --baseline .ethogram/run.json --json, reworded: true}
  - {run: init --existing}
  - {typecheck: tsconfig.json}
