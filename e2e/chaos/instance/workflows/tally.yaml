description: One Gate that stays open until it has taken so many answers and deliveries.

input:
  type: object
  required: [story, want]
  properties: { story: { type: string }, want: { type: integer } }

context: { count: 0 }

events:
  count: { input: { type: object, properties: { op: { type: string } } } }

actors:
  counter:
    gate:
      meta: { type: object, required: [story], properties: { story: { type: string } } }
      key: "{{ meta.story }}"
      hooks:
        github:
          repository_dispatch.count:
            key: "{{ dyn(payload).client_payload.story }}"
            send: { type: count, op: "{{ dyn(payload).client_payload.op }}" }

initial: counting
states:
  counting:
    invoke: { src: counter, input: { meta: { story: "{{ input.story }}" } } }
    on:
      count:
        - guard: context.count + 1 >= input.want
          target: counted
        - actions: { assign: { count: "{{ context.count + 1 }}" } }
  counted: { type: final }
