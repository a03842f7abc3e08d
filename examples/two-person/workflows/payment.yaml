description: Release a payment once two people have approved it, neither of whom asked for it.

input:
  type: object
  required: [amount]
  properties: { amount: { type: integer, minimum: 1 } }

context:
  approvers: []
  accounts: []

events:
  approve: { description: Add your approval. }
  reject: { description: End this payment. }

guards:
  notWhoAsked: event.sender.person != run.startedBy.person
  notAgain: "!(event.sender.person in context.approvers)"
  # An account's `person` changes when jr2.yaml first lists it, which may happen while a run is live.
  newAccount: >-
    !([event.sender.?issuer.orValue(''), event.sender.name] in
      context.accounts + [[run.startedBy.?issuer.orValue(''), run.startedBy.name]])

initial: asked
states:
  # With no person behind the request, nothing could tell an approver from whoever asked.
  asked:
    always:
      - { guard: has(run.startedBy.person), target: review }
      - anonymous

  review:
    invoke:
      src: gate
      input: { meta: { amount: "{{ input.amount }}", askedBy: "{{ run.startedBy.person }}" } }
    on:
      approve:
        guard: notWhoAsked && notAgain && newAccount
        actions:
          assign:
            approvers: "{{ context.approvers + [event.sender.person] }}"
            accounts: "{{ context.accounts + [[event.sender.?issuer.orValue(''), event.sender.name]] }}"
      reject: rejected
    always: { guard: size(context.approvers) >= 2, target: released }

  released:
    type: final

  rejected:
    invoke: { src: fail, input: { reason: the payment was rejected } }

  anonymous:
    invoke: { src: fail, input: { reason: only a person may ask for a payment } }

output:
  approvedBy: "{{ context.approvers }}"
