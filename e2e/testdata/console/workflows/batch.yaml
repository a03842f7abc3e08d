input: { type: object, required: [chart, names], properties: { chart: { type: string }, names: { type: array } } }
actors:
  each: { machine: { file: _each.yaml } }
  body:
    openBody:
      lends: { machines: [each] }
      ceilings: { turns: 1, wallClock: 1h, transitions: 20, fanOut: 1, size: 1000 }
initial: running
states:
  running:
    invoke: { src: body, input: { chart: "{{ input.chart }}", names: "{{ input.names }}" }, onDone: over }
  over: { type: final }
