description: One run at a time for each key. It takes something at the target and gives it back, also after a cancel.

input:
  type: object
  required: [story, key]
  properties: { story: { type: string }, key: { type: string } }

concurrency: { key: "{{ input.key }}", limit: 1, overlap: queue }

actors:
  take:
    http:
      method: POST
      url: http://target.invalid/slow
      timeout: 60s
      request: { headers: { effect: "{{ effect.id }}" } }
  release:
    http:
      method: POST
      url: http://target.invalid/quick
      timeout: 60s
      request: { headers: { effect: "{{ effect.id }}" } }

initial: taking
on: { run.cancel: .releasing }
states:
  taking:
    invoke: { src: take, onDone: releasing }
  releasing:
    invoke: { src: release, onDone: released }
  released: { type: final }
