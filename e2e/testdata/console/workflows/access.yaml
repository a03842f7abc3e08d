description: Hold a grant, one at a time for each system, and revoke it whatever happens.

input: { type: object, required: [system, seats], properties: { system: { type: string }, seats: { type: integer } } }
concurrency: { key: "{{ input.system }}", limit: 1, overlap: queue }
context: { share: 0 }

events:
  release: {}
  divide: {}
  revoked: {}

initial: granted
states:
  granted:
    invoke: { src: gate }
    on:
      release: revoking
      # With no seats, this is a defect.
      divide: { actions: { assign: { share: "{{ 100 / input.seats }}" } } }
      run.cancel: revoking
  revoking:
    invoke: { src: gate }
    on: { revoked: over }
  over: { type: final }
