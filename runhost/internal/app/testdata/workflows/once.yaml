context: { outcome: "" }
events: { leave: {} }
actors:
  call:
    http: { method: POST, url: "https://target.example/calls", idempotent: false }
initial: calling
states:
  calling:
    invoke:
      - src: call
        onDone:
          target: finished
          actions: { assign: { outcome: "{{ event.output.outcome }}" } }
      - { id: exit, src: gate }
    on: { leave: finished }
  finished: { type: final }
