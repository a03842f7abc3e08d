input: { type: object, required: [story], properties: { story: { type: string } } }

actors:
  one: { machine: { file: _one.yaml } }

pool:
  worker: one
  cap: 2
  source: { items: [a, b, c] }
  itemInput: { story: "{{ input.story }}/{{ item }}", key: "{{ input.story }}" }
