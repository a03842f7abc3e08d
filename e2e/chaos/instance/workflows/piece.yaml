description: The run of one item. It calls the target as it begins, and again just before it ends.

input: { type: object, required: [story], properties: { story: { type: string }, key: { type: string } } }

actors:
  take: &call
    http:
      method: POST
      url: http://target.invalid/quick
      timeout: 60s
      request: { headers: { effect: "{{ effect.id }}" } }
  release: *call

initial: taking
states:
  taking:
    invoke: { src: take, onDone: releasing }
  releasing:
    invoke: { src: release, onDone: released }
  released: { type: final }
