# Each upstream is what OPENAI_BASE_URL or ANTHROPIC_BASE_URL holds.
agents:
  - {id: openai-agents, command: [node, openai-agents.mjs, '{{prompt}}'], stdin: none, model: {}}
  - {id: ai, command: [node, ai.mjs, '{{prompt}}'], stdin: none, model: {}}
  - {id: langgraph, command: [node, langgraph.mjs, '{{prompt}}'], stdin: none, model: {}}
  - {id: anthropic, command: [node, anthropic.mjs, '{{prompt}}'], stdin: none, model: {}}
  - &python
    id: python
    command: [python3, '{{root}}/agent.py']
    resume: [python3, '{{root}}/agent.py', --continue]
    stdin: prompt
    workspace: desk
    model: {}
  - {<<: *python, id: guarded, model: {block: true}}
