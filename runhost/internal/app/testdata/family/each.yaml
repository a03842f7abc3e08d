input: { type: object, required: [names], properties: { names: { type: array, items: { type: string } } } }
actors: { job: { machine: { file: job.yaml } } }
pool: { worker: job, cap: 2, source: { items: "{{ input.names }}" }, itemInput: { name: "{{ item }}" } }
