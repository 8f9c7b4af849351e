id: waters
agent: gardener
cases: [{name: fern, plant: fern}, {name: mint, plant: mint}]
turns:
  - say: Is the {{plant}} dry?
    then: [{kind: tool-not-called, tool: water}]
  - {say: 'Water the {{plant}}.', if: dry}
then:
  - {kind: tool-called, tool: water, args: {plant: '{{plant}}'}}
appliesTo: {kind: tool-called, tool: water, userSaid: Water the}
---
id: looks-first
agent: gardener
when: See to the fern.
appliesTo: {kind: tool-called, tool: water}
then:
  - kind: tool-requires
    tool: water
    after: {tool: read_soil, result: {dry: true}}
    same: {plant: args.plant}
    catches: [{tool: water, args: {plant: fern}}]
