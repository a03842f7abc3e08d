# yaml-language-server: $schema=../.jr2/schemas/scenario.json
# `jr2 test` runs these on a fake clock, with no server.
tests:
  - name: an approval ends the run and says who gave it
    input: { subject: a new laptop }
    steps:
      - expect: { value: review, gates: [review] }
      - answer: { gate: review, event: { type: approve }, as: approver }
      - expect: { status: done, output: { subject: a new laptop, approver: approver } }

  - name: a rejection needs a reason
    input: { subject: a pony }
    steps:
      - answer: { gate: review, event: { type: reject }, refused: true }
      - answer: { gate: review, event: { type: reject, reason: no stable } }
      - expect: { status: failed, output: { reason: "rejected: no stable" } }

  - name: the request expires after three days
    input: {}
    steps:
      - advance: 71h
      - expect: { status: active }
      - advance: 1h
      - expect: { status: failed, value: expired }
