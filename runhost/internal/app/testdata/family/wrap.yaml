input: { type: object, required: [chart], properties: { chart: { type: string } } }
actors:
  body:
    openBody:
      lends: { gate: true }
      ceilings: { turns: 1, wallClock: 596h, transitions: 9, fanOut: 1, size: 999 }
initial: running
states:
  running: { invoke: { src: body, input: { chart: "{{ input.chart }}" }, onDone: over } }
  over: { type: final, output: "{{ event.output }}" }
