# Argo runs this file, since it finds these faults only where a run meets them.
kind: Workflow
metadata: {name: unreached}
spec:
  entrypoint: main
  metrics:
    prometheus:
    - {name: runs, counter: {value: "1"}} # warning: a metric needs help; the metric is left out
  templates:
  - {name: main, suspend: {}}
  - {name: sum, http: {url: "{{= 1 + }}"}} # warning: unexpected token
  - {name: nap, suspend: {duration: soon}} # warning: duration
  - {name: again, suspend: {}, retryStrategy: {limit: -1}} # warning: not negative
  - name: group
    steps:
    - - {name: a, template: main, when: a = b} # warning: compare with ==
      - {name: b, template: main, withSequence: {start: 1}} # warning: needs either count or end
