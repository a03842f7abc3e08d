description: One Gate, which an answer, its deadline or a cancel closes.

input:
  type: object
  required: [story, wait]
  properties: { story: { type: string }, wait: { type: integer } }

events:
  approve: { input: { type: object, properties: { op: { type: string } } } }
  reject: { input: { type: object, properties: { op: { type: string } } } }
  object: {}

delays: { deadline: "{{ input.wait }}" }

initial: review
states:
  review:
    invoke: { src: gate }
    on: { approve: approved, reject: rejected, object: appeal }
    after: { deadline: expired }
  # No story comes here. It gives the bystander a Gate of its own.
  appeal:
    invoke: { src: gate }
    on: { approve: approved }
  approved: { type: final }
  rejected: { type: final }
  expired: { type: final }
