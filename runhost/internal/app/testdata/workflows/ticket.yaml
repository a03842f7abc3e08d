description: Puts what users write wherever a run can keep it.
input:
  type: object
  required: [pr, customer]
  properties: { pr: { type: integer }, customer: { type: string } }
labels: { customer: "{{ input.customer }}" }
concurrency: { key: "{{ input.customer }}", limit: 1000 }
triggers:
  github:
    pull_request.reopened:
      key: "{{ payload.pull_request.number }}"
      input: { pr: "{{ payload.pull_request.number }}", customer: "{{ payload.pull_request.title }}" }
      reply: "{{ payload.pull_request.title }}"
context: { notes: "" }
events:
  listen: {}
  close: {}
  noted:
    audience: external
    input: { type: object, required: [text], additionalProperties: false, properties: { text: { type: string } } }
actors:
  helper:
    agent: { model: local/small, workspace: none, instructions: Help. }
  tell:
    http:
      method: POST
      url: https://target.example/notes
      input: { type: object, required: [text], properties: { text: { type: string } } }
      request: { text: "{{ input.text }}" }
  desk:
    gate:
      meta: { type: object, required: [pr, customer], properties: { pr: { type: integer }, customer: { type: string } } }
      key: "{{ meta.pr }}"
      since: run
      reply: "{{ meta.customer }}"
      hooks:
        github:
          pull_request_review.dismissed:
            key: "{{ payload.pull_request.number }}"
            if: "!payload.review.state.startsWith('ignore')"
            send: { type: noted, text: "{{ payload.review.state }}" }
initial: waiting
states:
  waiting:
    invoke: { src: gate }
    on: { listen: open }
  open:
    invoke:
      - { id: desk, src: desk, input: { meta: "{{ input }}" } }
      - { id: helper, src: helper, input: { prompt: "{{ input.customer }}" } }
      - { id: tell, src: tell, input: { text: "{{ input.customer }}" }, onDone: closed }
    on:
      agent.fault: closed
      noted:
        guard: "!event.text.startsWith('refuse')"
        actions:
          - assign: { notes: "{{ context.notes + event.text }}" }
          - emit: { type: noted, text: "{{ event.text }}" }
      close: closed
  closed:
    invoke: { src: fail, input: { reason: "{{ context.notes }}" } }
