actors: { nap: { dispatch: { workflow: nap, wait: true } } }
pool:
  standing: true
  worker: nap
  cap: 1
  source:
    item: { type: integer }
    hooks: { github: { issues.opened: { carry: "{{ payload.issue.number }}" } } }
