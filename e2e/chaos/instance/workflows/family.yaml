description: A wrapper that lends its Chart a finite Pool.

input: { type: object, required: [story, chart], properties: { story: { type: string }, chart: { type: string } } }

actors:
  each: { machine: { file: _each.yaml } }
  body:
    openBody:
      lends: { machines: [each] }
      ceilings: { turns: 1, wallClock: 24h, transitions: 50, fanOut: 1, size: 1000 }

initial: running
states:
  running:
    invoke: { src: body, input: { chart: "{{ input.chart }}", story: "{{ input.story }}" }, onDone: over }
  over: { type: final }
