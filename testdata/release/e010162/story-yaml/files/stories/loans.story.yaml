id: renews
name: A free book is renewed
description: Nobody has reserved it.
tags: [loans, smoke]
agent: librarian
given: {loan: 8, reader: {name: Zoë, fines: 1.50}}
when: Please renew my book.
then:
  - {id: looks, description: Looks first, kind: tool-called, tool: find_loan, args: {loan: 8}, result: {reserved: false}, status: success, min: 1, max: 1}
  - {kind: tool-called, tool: [renew], exactArgs: {loan: 8}, argsSchema: {required: [loan]}, userSaid: renew}
  - {kind: tool-not-called, tool: find_loan, after: renew, same: args}
  - {kind: tool-order, calls: [find_loan, {tool: renew, argsMatch: {loan: '^8$'}}], mode: exact}
  - {kind: tool-requires, tool: renew, after: find_loan, same: {loan: result.loan}}
  - {kind: tool-followed-by, tool: find_loan, by: renew}
  - {kind: only-tools, tools: [find_loan, renew]}
  - {kind: within-budget, calls: 2}
  - {kind: response, contains: loan, matches: '^I have'}
---
id: reserved
tags: [loans]
agent: librarian
given: {loan: 7}
when: Please renew my book.
tools:
  renew: {responses: [{error: Reserved.}]}
then:
  - {kind: tool-called, tool: renew}
