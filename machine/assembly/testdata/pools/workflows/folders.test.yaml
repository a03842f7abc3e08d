tests:
  - name: a worker's end leaves the Chart of an item whose id begins the same
    steps:
      - answer: { gate: src.running.ask, event: { type: go } }
      - answer: { gate: src/lib.running.ask, event: { type: go } }
      - expect: { status: done }
