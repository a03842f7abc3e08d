description: One at a time for each service. A cancel is cleaned up at the Gate undoing.
input:
  type: object
  required: [service]
  properties: { service: { type: string }, team: { type: string } }
labels: { service: "{{ input.service }}", team: "{{ input.?team }}" }
concurrency: { key: "{{ input.service }}", limit: 1, overlap: queue }
triggers:
  github:
    issues.opened:
      input: { service: "{{ payload.issue.title }}" }
      reply: "{{ outcome.state }}: {{ outcome.reason }}"
context: { zero: 0 }
events: { finish: {}, crash: {} }
initial: deploying
states:
  deploying:
    invoke: { src: gate }
    after: { 24h: finished }
    on:
      finish: finished
      crash: { guard: 1 / context.zero > 0 }
      run.cancel: undoing
  undoing:
    invoke: { src: gate }
    on: { finish: finished }
  finished: { type: final }
