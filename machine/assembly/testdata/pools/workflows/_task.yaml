events: { finish: {}, refuse: {}, crash: {} }
initial: waiting
states:
  waiting:
    invoke: { src: gate }
    on: { finish: finished, refuse: refused, crash: { target: finished, actions: { emit: { type: x, n: "{{ int('x') }}" } } } }
  finished: { type: final, output: done }
  refused: { invoke: { src: fail, input: { reason: refused } } }
