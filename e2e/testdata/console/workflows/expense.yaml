description: Pay a claim back once a manager has approved it.

labels: { team: "{{ input.team }}" }

input:
  type: object
  required: [purpose, team, amount]
  properties:
    purpose: { type: string, description: What the money was for. }
    team: { type: string, enum: [platform, sales, support] }
    amount: { type: integer, minimum: 1, title: Amount in cents }
    urgent: { type: boolean, default: false }
    currency: { type: string, default: EUR, pattern: "^[A-Z]{3}$" }
    receipts: { type: array, items: { type: string, format: uri }, default: [] }
    payee:
      type: object
      required: [name]
      properties: { name: { type: string }, account: { type: string } }

context: { round: 1, note: "" }

events:
  approve: { description: Pay the claim now. }
  query:
    description: Send the claim round again, with a question.
    input: { type: object, required: [question], properties: { question: { type: string } } }
  decline:
    description: End the claim with no payment.
    input: { type: object, required: [reason], properties: { reason: { type: string } } }

actors:
  bank:
    http:
      method: POST
      url: http://127.0.0.1:9009/payments
      input: { type: object, required: [amount], properties: { amount: { type: integer } } }
      request: { json: { amount: "{{ input.amount }}" } }

initial: review
states:
  review:
    description: Check the receipts against the travel policy.
    invoke:
      src: gate
      input:
        meta: { purpose: "{{ input.purpose }}", amount: "{{ input.amount }}", receipts: "{{ input.receipts }}", round: "{{ context.round }}" }
    on:
      approve: paying
      query:
        target: review
        reenter: true
        actions: { assign: { round: "{{ context.round + 1 }}", note: "{{ event.question }}" } }
      decline: declined
    after: { 2d: declined }
  paying:
    invoke:
      src: bank
      input: { amount: "{{ input.amount }}" }
      onDone:
        - { guard: event.output.outcome == 'response', target: paid }
        - target: declined
  paid:
    type: final
    entry: { emit: { type: paid } }
  declined:
    invoke: { src: fail, input: { reason: the claim was not paid } }
