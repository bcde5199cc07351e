# The variables of the tables in this folder.
people:
  - {name: ann, age: 30, team: ops, tags: [a, b], pet: {kind: cat}}
  - {name: Bob, age: 20, team: dev, tags: []}
  - {name: cy, age: 25, team: ops, tags: [c], pet: {kind: dog}}
conf: {port: 80, host: web, tls: false, nested: {a: 1, b: [1, 2]}}
ports: {80: http, 443: https}
shadows: {items: [1], keys: k, update: u}
list: [3, 1, 2]
word: Hello World
lines: "one\ntwo\n\nfour\n"
nothing: null
alias: "{{ list }}"
late: "{{ missing }}"
partly: {good: 1, bad: "{{ missing }}"}
sum: "{{ 1 + 2 }}"
ring: "{{ other }}"
other: "{{ ring }}"
raw: !unsafe "{{ kept }}"
scalars: [yes, No, on, y, n, 0644, 0o17, 0x1F, 1_000, 1e3, 1.0e+3, .5, 1.10, 08, +1, ~, 1.2.3, 8080:80, "1"]
