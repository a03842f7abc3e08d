tests:
  - name: a worker's Failure climbs through the Pool
    steps:
      - expect: { pool: { at: working, active: [a] } }
      - answer: { gate: working.a.waiting, event: { type: refuse } }
      - expect: { status: done, output: 1 of 1 items failed }

  - name: leaving the state stops the workers
    steps:
      - advance: 1h
      - expect: { status: done, gates: [] }
