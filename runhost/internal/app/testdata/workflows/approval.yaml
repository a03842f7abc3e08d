input:
  type: object
  required: [subject]
  properties:
    subject: { type: string }
    ticket: { type: integer }
    wait: { type: integer }
context:
  subject: "{{ input.subject }}"
  ticket: "{{ input.?ticket.orValue(0) }}"
events:
  submit: {}
  approve: {}
  revise: {}
delays:
  patience: "{{ input.?wait.orValue(3600000) }}"
initial: draft
states:
  draft:
    invoke: { src: gate }
    after: { patience: expired }
    on: { submit: signoff }
  signoff:
    invoke:
      src: gate
      input: { meta: { subject: "{{ context.subject }}" } }
    on:
      approve:
        guard: event.sender.name != 'author'
        target: approved
        actions: { emit: { type: announced, subject: "{{ context.subject }}" } }
      revise: draft
  approved: { type: final }
  expired:
    invoke: { src: fail, input: { reason: too late } }
output: { edition: first }
