id: codes
agent: coder
given: ['branch: main']
when: Mend the build.
workspace: desk
then: [{kind: tool-not-called, tool: Bash, argsMatch: {command: git push}}]
---
id: researches
agent: researcher
when: What is known?
then: [{kind: within-budget, tokens: 1000, ms: 500}]
