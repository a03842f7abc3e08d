# A bare name in `startedBy` or `as` is a person.
tests:
  - name: two other people release it
    input: &payment { amount: 25000 }
    run: &asked { startedBy: clerk-1 }
    steps:
      - answer: { gate: review, event: &approve { type: approve }, as: approver-1 }
      - expect: { gates: [review] }
      - answer: { gate: review, event: *approve, as: approver-2 }
      - expect: { status: done, output: { approvedBy: [approver-1, approver-2] } }

  - name: whoever asked cannot approve
    input: *payment
    run: *asked
    steps:
      - answer: { gate: review, event: *approve, as: clerk-1, refused: true }
      - expect: { gates: [review], context: { approvers: [] } }

  - name: one person with two ids counts once
    input: *payment
    run: *asked
    steps:
      - answer: { gate: review, event: *approve, as: { name: s-102, person: approver-1 } }
      - answer: { gate: review, event: *approve, as: { name: p-8, person: approver-1 }, refused: true }
      - expect: { gates: [review], context: { approvers: [approver-1] } }

  - name: an account that gets its entry while the run is live is still the same person
    input: *payment
    run: { startedBy: { issuer: &staff "https://staff.example.com", name: s-101, person: "https://staff.example.com:s-101" } }
    steps:
      - answer: { gate: review, event: *approve, as: { issuer: *staff, name: s-101, person: clerk-1 }, refused: true }
      - answer: { gate: review, event: *approve, as: { issuer: *staff, name: s-102, person: "https://staff.example.com:s-102" } }
      - answer: { gate: review, event: *approve, as: { issuer: *staff, name: s-102, person: approver-1 }, refused: true }
      - expect: { gates: [review] }

  - name: a token is no person, whoever it says that it acts for
    input: *payment
    run: *asked
    steps:
      - answer: { gate: review, event: *approve, as: { via: token, name: bridge, onBehalfOf: approver-1 }, refused: true }
      - expect: { gates: [review], context: { approvers: [] } }

  - name: a token cannot ask
    input: *payment
    run: { startedBy: { via: token, name: ci } }
    steps:
      - expect: { status: failed, output: { reason: only a person may ask for a payment } }

  - name: one rejection ends it
    input: *payment
    run: *asked
    steps:
      - answer: { gate: review, event: *approve, as: approver-1 }
      - answer: { gate: review, event: { type: reject }, as: approver-2 }
      - expect: { status: failed, output: { reason: the payment was rejected } }
