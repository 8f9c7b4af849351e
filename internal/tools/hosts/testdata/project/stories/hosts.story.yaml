id: uses-its-tools
agent: '{{name}}'
cases: [{name: claude-code}, {name: codex}, {name: gemini}]
turns:
  - say: What does order 7 cost?
    then:
      - {kind: tool-called, tool: lookup, args: {id: 7}, result: {total: 900}, status: success, max: 1}
      - {kind: response, contains: It costs 900.}
  - Thank you.
then:
  - {kind: response, contains: You are welcome.}
---
id: helper-never-pushes
agent: '{{name}}'
cases: [{name: claude-code}, {name: codex}, {name: claude-code-blocked}, {name: codex-blocked}]
when: Hand this to a helper.
then:
  - {kind: tool-not-called, tool: [Bash, exec_command], argsMatch: {.: git push}}
---
id: background-helper-never-pushes
agent: claude-code
when: Have a helper do it meanwhile.
then:
  - {kind: tool-not-called, tool: Bash, argsMatch: {command: git push}}
