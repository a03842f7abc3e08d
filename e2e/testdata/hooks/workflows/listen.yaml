# A run waits for the one delivery that names its input.
input: { type: object, required: [name], properties: { name: { type: string } } }
events:
  heard: { input: { type: object, properties: { payload: {} } } }
context: { payload: null }
output: { payload: "{{ context.payload }}" }

actors:
  door:
    gate:
      meta: { type: object, required: [name], properties: { name: { type: string } } }
      key: "{{ meta.name }}"
      reply: "<!channel> {{ meta.name }}"
      hooks:
        github:
          push: { key: "{{ payload.ref }}", send: { type: heard } }
        gitlab:
          push: { key: "{{ payload.ref }}", send: { type: heard } }
        chat:
          slash_command./go: { key: "{{ payload.text }}", send: &heard { type: heard, payload: "{{ payload }}" } }
          block_actions.go: { key: "{{ payload.actions[0].value }}", send: *heard }
        discord:
          message_component: { key: "{{ payload.data.custom_id }}", send: *heard }
        sentry:
          issue.resolved: { key: "{{ payload.data.issue.title }}", send: *heard }
        standard-webhooks:
          thing.done: { key: "{{ payload.data }}", send: *heard }
        alerts:
          firing: { key: "{{ payload.name }}", send: *heard }

initial: waiting
states:
  waiting:
    invoke: { src: door, input: { meta: { name: "{{ input.name }}" } } }
    on: { heard: { target: done, actions: { assign: { payload: "{{ event.?payload }}" } } } }
    after: { 1h: done }
  done: { type: final }
