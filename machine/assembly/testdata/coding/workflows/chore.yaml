input: { type: object, properties: { prompt: { type: string }, branch: { type: string }, model: { type: string } } }
actors:
  task:
    machine:
      file: "jr2:task"
      customize:
        repos: { app: "https://git.example/app.git", docs: { url: "https://git.example/docs.git", ref: v2 } }
        agents: { coder: { model: local/m } }
initial: working
states:
  working:
    invoke: { src: task, input: "{{ input }}", onDone: over }
  over: { type: final, output: "{{ event.output }}" }
