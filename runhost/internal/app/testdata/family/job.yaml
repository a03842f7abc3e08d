input: { type: object, required: [name], properties: { name: { type: string, maxLength: 20 } } }
labels: { name: "{{ input.name }}" }
events: { finish: {} }
initial: waiting
states:
  waiting: { invoke: { src: gate }, on: { finish: finished } }
  finished: { type: final, output: "{{ input.name }} is done" }
