input: { type: object, properties: { amount: { type: integer } } }

events:
  approve: {}
  reject:
    input: { type: object, required: [reason], properties: { reason: { type: string } } }

initial: review
states:
  review:
    invoke: { src: gate }
    on: { approve: approved, reject: rejected }
  approved: { type: final }
  rejected: { type: final }
