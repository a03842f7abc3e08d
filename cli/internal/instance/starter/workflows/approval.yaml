# yaml-language-server: $schema=../.jr2/schemas/workflow.json
description: Ask a person to approve something, and give up after three days.

input:
  type: object
  properties:
    subject: { type: string }

context:
  subject: "{{ input.?subject.orValue('a request') }}"
  approver: ""

events:
  approve:
    description: Let it go ahead.
  reject:
    description: Turn it down, and say why.
    input:
      type: object
      required: [reason]
      properties:
        reason: { type: string }

initial: review
states:
  # A Gate waits for one of its state's events, for as long as it takes.
  review:
    invoke:
      src: gate
      input:
        meta: { subject: "{{ context.subject }}" }
    after: { 3d: expired }
    on:
      approve:
        target: approved
        actions: { assign: { approver: "{{ event.sender.name }}" } }
      reject: rejected

  approved:
    type: final

  rejected:
    invoke:
      src: fail
      input: { reason: "rejected: {{ event.reason }}" }

  expired:
    invoke:
      src: fail
      input: { reason: nobody answered in three days }

output:
  subject: "{{ context.subject }}"
  approver: "{{ context.approver }}"
