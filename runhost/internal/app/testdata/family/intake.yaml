actors: { job: { dispatch: { workflow: job, wait: true } } }
pool:
  standing: true
  worker: job
  cap: 1
  itemInput: { name: "{{ item }}" }
  source:
    hold: 2
    item: { type: string }
    hooks: { github: { issues.opened: { carry: "{{ payload.issue.title }}" } } }
