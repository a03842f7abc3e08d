actors: { one: { machine: { file: _one.yaml } } }
pool: { worker: one, cap: 2, source: { items: "{{ input }}" } }
