description: Has a Pool as its child.
actors: { graph: { machine: { file: graph.yaml } } }
initial: working
states:
  working:
    invoke: { src: graph, input: { tasks: [{ id: a, needs: [] }] }, onDone: over, onError: caught }
    after: { 1h: over }
  over: { type: final }
  caught: { type: final, output: "{{ event.error.reason }}" }
