id: key
agent: clerk
when: Do you have the key?
then:
  - {kind: response, matches: key}
