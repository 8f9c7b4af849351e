# What 0.2.0 added: model recordings, conversations, state, cases, shards, and Stories over logs.
stdio: story serve
node: true
made: [.ethogram] # which no revision covers. recordings/ was made with --model record and a scripted model.
vary: [durationMs, latencyMs, duration, startedAt, endedAt, addedMs]

make:
  - {run: story run --model replay --report json=.ethogram/run.json}
  - {run: story check looks-first logs.jsonl --lines --shard 1/2 --report json=.ethogram/1.json}
  - {run: story check looks-first logs.jsonl --lines --shard 2/2 --report json=.ethogram/2.json}

read:
  - {tool: ethogram_get_story, args: {storyId: waters.fern}, reworded: true, save: {revision: structuredContent.data.revision, digest: structuredContent.data.storyDigest}}
  - tool: ethogram_run_story
    args: {storyId: waters.fern, model: replay, expectedRevision: '${revision}', expectedStoryDigest: '${digest}', acknowledgeExternalEffects: true}
    reworded: true
  - {run: story run --model replay --strict --baseline .ethogram/run.json --fail-on regression --json, reworded: true}
  - {run: story merge .ethogram/1.json .ethogram/2.json --json, reworded: true}
  - {run: story check looks-first recordings/looks-first.recording.json .ethogram/run.json --json, reworded: true}
  - {run: story mutate --from .ethogram/run.json --json, reworded: true, vary: [caught, mutants, survived]}
  - {tool: ethogram_check_traces, args: {traces: [logs.jsonl], lines: true, storyIds: [looks-first]}, reworded: true}
  - {tool: ethogram_draft_stories, args: {traces: [logs.jsonl], lines: true}, reworded: true, grows: true}
