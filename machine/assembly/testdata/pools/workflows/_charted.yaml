actors:
  body:
    openBody:
      lends: { gate: true }
      ceilings: { turns: 1, wallClock: 1h, transitions: 9, fanOut: 1, size: 999 }
initial: running
states:
  running:
    invoke:
      src: body
      input:
        chart: { events: { go: {} }, initial: ask, states: { ask: { invoke: { src: gate }, on: { go: end } }, end: { type: final } } }
      onDone: over
  over: { type: final }
