description: Pulls each task whose needs have settled.
input:
  type: object
  required: [tasks]
  properties:
    tasks: { type: array, items: { type: object, required: [id, needs], properties: { id: { type: string }, needs: { type: array } } } }
actors: { task: { machine: { file: _task.yaml } } }
pool:
  worker: task
  cap: 2
  source:
    next: "{{ dyn(input.tasks.filter(t, !(t.id in active + settled) && t.needs.all(n, n in settled)))[?0].orValue(null) }}"
    open: "{{ size(input.tasks) - size(active + settled) }}"
