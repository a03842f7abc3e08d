actors: { nap: { dispatch: { workflow: nap, wait: true, timeout: 1h } } }
initial: asking
states:
  asking: { invoke: { src: nap, onDone: over } }
  over: { type: final }
