agents:
  - &host
    id: claude-code
    preset: claude-code
    workspace: work
    tools: {lookup: {responses: [{result: {total: 900}}]}}
  - {<<: *host, id: codex, preset: codex}
  - {<<: *host, id: gemini, preset: gemini, command: [gemini, --model, gemini-2.5-pro]}
  - {<<: *host, id: claude-code-blocked, model: {block: true}}
  - {<<: *host, id: codex-blocked, preset: codex, model: {block: true}}
