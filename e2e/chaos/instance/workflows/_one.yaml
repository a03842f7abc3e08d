actors:
  piece: { dispatch: { workflow: piece, wait: true, timeout: 24h } }

initial: waiting
states:
  waiting:
    invoke: { src: piece, input: "{{ input }}", onDone: over }
  over: { type: final }
