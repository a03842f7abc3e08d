actors: { one: { machine: { file: _charted.yaml } } }
pool: { worker: one, cap: 2, source: { items: [src, src/lib] } }
