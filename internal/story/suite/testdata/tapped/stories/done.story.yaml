id: done
agent: relay
when: Is it done?
then:
  - {kind: response, contains: Done}
