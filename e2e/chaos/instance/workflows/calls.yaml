description: A list of Effects, one after another. Each names its slot, and the manner in which the target takes it.

input:
  type: object
  required: [story, patience, calls]
  properties:
    story: { type: string }
    patience: { type: integer }
    calls:
      type: array
      items:
        type: object
        required: [slot, manner]
        properties: { slot: { type: string }, manner: { type: string } }

triggers:
  github:
    repository_dispatch.call:
      key: "{{ dyn(payload).client_payload.story }}"
      input: "{{ dyn(payload).client_payload }}"

context: { made: 0 }

delays: { patience: "{{ input.patience }}" }

actors:
  plain:
    http:
      method: POST
      url: http://target.invalid
      timeout: 60s
      input: { type: object, required: [manner], properties: { manner: { type: string } } }
      request: { path: ["{{ input.manner }}"], headers: { effect: "{{ effect.id }}" } }
  idempotent:
    http:
      method: POST
      url: http://target.invalid
      timeout: 60s
      idempotent: true
      input: { type: object, required: [manner], properties: { manner: { type: string } } }
      request: { path: ["{{ input.manner }}"], headers: { effect: "{{ effect.id }}" } }
  hasty:
    http:
      method: POST
      url: http://target.invalid
      timeout: 500ms
      input: { type: object, required: [manner], properties: { manner: { type: string } } }
      request: { path: ["{{ input.manner }}"], headers: { effect: "{{ effect.id }}" } }
  nowhere:
    http:
      method: POST
      url: http://nowhere.invalid
      timeout: 60s
      input: { type: object, required: [manner], properties: { manner: { type: string } } }
      request: { path: ["{{ input.manner }}"], headers: { effect: "{{ effect.id }}" } }

initial: calling
states:
  calling:
    # This leaves an Effect that is under way.
    after: { patience: over }
    onDone: over
    initial: next
    states:
      next:
        always:
          - { guard: "context.made == size(input.calls)", target: finished }
          - { guard: "input.calls[context.made].slot == 'idempotent'", target: idempotent }
          - { guard: "input.calls[context.made].slot == 'hasty'", target: hasty }
          - { guard: "input.calls[context.made].slot == 'nowhere'", target: nowhere }
          - { target: plain }
      plain:
        invoke: { src: plain, input: { manner: "{{ input.calls[context.made].manner }}" }, onDone: called }
      idempotent:
        invoke: { src: idempotent, input: { manner: "{{ input.calls[context.made].manner }}" }, onDone: called }
      hasty:
        invoke: { src: hasty, input: { manner: "{{ input.calls[context.made].manner }}" }, onDone: called }
      nowhere:
        invoke: { src: nowhere, input: { manner: "{{ input.calls[context.made].manner }}" }, onDone: called }
      called:
        entry: { assign: { made: "{{ context.made + 1 }}" } }
        always: next
      finished: { type: final }
  over: { type: final }
