input: { type: object, required: [amount], properties: { amount: { type: number } } }
context: { tries: 0 }
events: { retry: {} }
delays: { backoff: "{{ context.tries * 2000 }}" }
actors:
  charge:
    http:
      method: POST
      url: https://pay.example:8443/v1/
      auth: { bearer: PAY_TOKEN }
      headers: { Accept: application/json }
      idempotent: true
      timeout: 5s
      input: { type: object, properties: { amount: { type: number } } }
      request:
        path: [charges, a/b]
        query: { dry: false, skip: null }
        headers: { Idempotency-Key: "{{ effect.id }}" }
        json: { amount: "{{ input.amount }}" }
      response:
        json: { type: object, required: [id], properties: { id: { type: integer } } }
initial: charging
states:
  charging:
    entry: { assign: { tries: "{{ context.tries + 1 }}" } }
    invoke:
      src: charge
      input: { amount: "{{ input.amount }}" }
      onDone:
        - { guard: has(event.output.json), target: paid }
        - { guard: event.output.outcome != 'response', target: waiting }
        - broken
  waiting:
    invoke: { src: gate }
    on: { retry: charging }
    after: { backoff: charging }
  broken:
    invoke:
      src: fail
      input:
        reason: "{{ event.output.status == 402 ? 'declined' : 'broken' }}"
        detail: "{{ event.output.?jsonError }}"
  paid:
    type: final
    output: { id: "{{ event.output.json.id }}" }
