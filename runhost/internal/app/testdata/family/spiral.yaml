actors: { again: { dispatch: { workflow: spiral } } }
initial: turning
states:
  turning: { invoke: { src: again, onDone: over } }
  over: { type: final, output: "{{ event.output }}" }
