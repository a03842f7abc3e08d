description: Approve an order, charge for it, and announce it.
input:
  type: object
  required: [repo, price]
  properties:
    repo: { type: string }
    price: { type: number }
    count: { type: integer, default: 1 }
context: { total: 0.0, by: "", charge: null }
events:
  pause: {}
  resume: {}
  approve:
    input: { type: object, properties: { note: { type: string } } }
guards:
  byOther: event.sender.name != run.startedBy.name
actions:
  sign: { assign: { by: "{{ event.sender.name }}" } }
actors:
  review:
    gate:
      meta: { type: object, required: [repo], properties: { repo: { type: string } } }
      key: "{{ meta.repo }}"
      hooks:
        github:
          pull_request_review.submitted:
            key: "{{ payload.repository.full_name }}"
            if: payload.review.state == 'approved'
            send: { type: approve, note: "{{ payload.review.user.login }}" }
  pay: { machine: { file: _pay.yaml } }
  announce:
    http:
      method: POST
      url: ["https://Chat.example/hooks/", { secret: CHAT_PATH }, "?v=1"]
      auth: { basic: { user: shop, password: CHAT_PASSWORD } }
      request:
        form: { text: "paid {{ input.total }}", tag: [a, b] }
invoke: { id: control, src: gate }
on:
  pause: .paused
initial: open
states:
  paused:
    on: { resume: open.where }
  open:
    initial: approval
    states:
      where: { type: history }
      approval:
        invoke:
          id: approval
          src: review
          input: { meta: { repo: "{{ input.repo }}" } }
        after: { 1d: "#expired" }
        on:
          approve: { guard: byOther, target: paying, actions: sign }
      paying:
        entry: { assign: { total: "{{ input.price * double(input.count) }}" } }
        invoke:
          id: pay
          src: pay
          input: { amount: "{{ context.total }}" }
          onDone:
            target: announcing
            actions: { assign: { charge: "{{ event.output.id }}" } }
          onError:
            guard: event.error.isFailure && event.error.reason == 'declined'
            target: approval
      announcing:
        invoke:
          src: announce
          input: { total: "{{ context.total }}" }
          onDone: "#order.done"
  expired:
    id: expired
    invoke: { src: fail, input: { reason: expired } }
  done: { type: final }
output: { total: "{{ context.total }}", charge: "{{ context.charge }}" }
