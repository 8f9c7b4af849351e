stdio: story serve
http: dev --port 0 --no-open
made: [.ethogram] # which no revision covers
vary: [durationMs, latencyMs, duration, startedAt, endedAt]

make:
  - {run: story run --tag loans --repeat 2 --report json=.ethogram/run.json}
  - {run: story check checked traces/passing.jsonl --lines --report json=.ethogram/check.json}

read:
  - {rpc: initialize, args: {protocolVersion: '2025-06-18', capabilities: {}, clientInfo: {name: old, version: '1'}}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: renews}, reworded: true, save: {revision: structuredContent.data.revision, digest: structuredContent.data.storyDigest}}
  - {tool: ethogram_get_story, args: {storyId: reserved}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: codes}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: researches}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: checked}, reworded: true}
  - {tool: ethogram_get_story, args: {storyId: absent}, reworded: true}
  - {tool: ethogram_get_project, reworded: true}
  - {tool: ethogram_list_stories, args: {agentId: librarian, query: re, limit: 1}, reworded: true, vary: [nextCursor]}
  - {tool: ethogram_doctor, args: {mode: load}, reworded: true, grows: true, vary: [checks, versions, warnings]}
  - {tool: ethogram_explain, args: {topic: overview, detail: brief}, reworded: true, grows: true, vary: [title, audiences, related]}
  - tool: ethogram_run_story
    args: {storyId: renews, expectedRevision: '${revision}', expectedStoryDigest: '${digest}', acknowledgeExternalEffects: true}
    reworded: true

  - {run: story list --json}
  - {run: story run --tag loans --baseline .ethogram/run.json --json, reworded: true}
  - {run: story check checked traces/failing.jsonl --lines --baseline .ethogram/check.json --json, reworded: true}
  - {run: story run absent}

  - {rpc: resources/list, reworded: true, grows: true, vary: [title]}
  - {rpc: resources/templates/list, reworded: true, grows: true, vary: [title]}
  - {rpc: resources/read, args: {uri: 'ethogram://docs'}, reworded: true}
  - {rpc: resources/read, args: {uri: 'ethogram://docs/glossary'}, reworded: true}
  - {rpc: resources/read, args: {uri: 'ethogram://project'}, reworded: true}
  - {rpc: resources/read, args: {uri: 'ethogram://agents/librarian'}, reworded: true}
  - {rpc: resources/read, args: {uri: 'ethogram://stories/checked'}, reworded: true}
  - {rpc: prompts/list, reworded: true, grows: true}
  - {rpc: prompts/get, args: {name: learn-ethogram, arguments: {audience: qa, detail: brief}}, reworded: true}
  - {rpc: prompts/get, args: {name: diagnose-ethogram-story, arguments: {storyId: checked}}, reworded: true}
  - {rpc: completion/complete, args: {ref: {type: ref/prompt, name: diagnose-ethogram-story}, argument: {name: storyId, value: ren}}}

  - {http: GET /}
  - {http: 'GET /view?story=renews'}
  - {http: GET /view/status, vary: [body]} # only the page's own script reads it
  - {http: GET /styles.css}
  - {http: GET /app.js}
  - {http: GET /api/project, reworded: true, save: {instance: body.runtime.instanceId, load: body.runtime.revision}}
  - {http: POST /api/run, args: {storyId: reserved, instanceId: '${instance}', revision: '${load}'}, reworded: true}
  - {http: POST /api/run, args: {storyId: reserved}, reworded: true}
  - {http: GET /absent, reworded: true}
