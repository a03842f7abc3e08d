actors:
  jobs:
    machine:
      file: _jobs.yaml
      customize:
        repos: { app: "https://git.example/{{ input.id }}.git" }
        effects: { build: { argv: [make, "{{ input.target }}"] } }
initial: building
states:
  building: { invoke: { src: jobs, onDone: over } }
  over: { type: final, output: "{{ event.output }}" }
