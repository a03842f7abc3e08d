actors: { app: { machine: { file: _job.yaml } } }
pool: { worker: app, cap: 2, failures: report, source: { items: [{ id: a }, { id: b }, { id: c }] } }
