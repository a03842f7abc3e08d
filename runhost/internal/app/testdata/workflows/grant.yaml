context: { share: 0, outcome: "" }
events: { divide: {} }
actors:
  access:
    http: { method: POST, url: "https://access.example/grants" }
initial: granting
states:
  granting:
    invoke:
      - src: access
        onDone: { target: held, actions: { assign: { outcome: "{{ event.output.outcome }}" } } }
      - { id: desk, src: gate }
    on:
      divide: { actions: { assign: { share: "{{ 1 / context.share }}" } } }
      run.cancel: revoking
  held:
    invoke: { src: gate }
    after: { 24h: revoking }
    on: { divide: revoking, run.cancel: revoking }
  revoking:
    invoke: { src: access, onDone: revoked }
  revoked: { type: final }
