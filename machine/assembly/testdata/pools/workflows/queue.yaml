description: Reads its items from a service.
actors:
  task: { machine: { file: _task.yaml } }
  list: { http: { method: GET, url: "https://h.example/open" } }
pool:
  worker: task
  cap: 2
  source: { read: list, items: "{{ output.json }}", wake: more, pollEvery: 1m }
