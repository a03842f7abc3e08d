tests:
  - name: it reads after a poll, a wake and a worker's end, and gives an id one worker
    steps:
      - settle: { slot: list, output: { outcome: response, json: [a] } }
      - expect: { requests: {}, pool: { active: [a] } }
      - advance: 1m
      - settle: { slot: list, output: { outcome: response, json: [a] } }
      - answer: { gate: source, event: { type: more } }
      - settle: { slot: list, output: { outcome: response, json: [a, b] } }
      - expect: { pool: { active: [a, b], held: [] } }
      - answer: { gate: a.waiting, event: { type: finish } }
      - settle: { slot: list, output: { outcome: response, json: [a, b] } }
      - answer: { gate: b.waiting, event: { type: finish } }
      - settle: { slot: list, output: { outcome: response, json: [a, b] } }
      - expect: { output: { status: drained, items: { a: done, b: done }, failures: {} } }

  - name: a failed read is never an empty Source
    steps:
      - settle: { slot: list, output: { outcome: response, status: 500, json: [] } }
      - advance: 1s
      - settle: { slot: list, output: { outcome: unreachable } }
      - advance: 3s
      - expect: { requests: {} }
      - advance: 1s
      - settle: { slot: list, output: { outcome: response, json: { error: busy } } }
      - advance: 16s
      - settle: { slot: list, output: { outcome: response, status: 503 } }
      - expect: { status: failed, output: { reason: "the Source cannot be read: the answer was 503" } }
