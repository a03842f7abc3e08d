tests:
  - name: a task waits for what it needs
    input: &three { tasks: [{ id: a, needs: [] }, { id: b, needs: [a] }, { id: c, needs: [] }] }
    steps:
      - expect: { pool: { active: [a, c] } }
      - answer: { gate: c.waiting, event: { type: finish } }
      - expect: { pool: { active: [a] } }
      - answer: { gate: a.waiting, event: { type: finish } }
      - answer: { gate: b.waiting, event: { type: finish } }
      - expect: { status: done, output: { status: drained, items: { a: done, b: done, c: done }, failures: {} } }

  - name: a task that can never begin is a deadlock
    input: { tasks: [{ id: a, needs: [a] }] }
    steps:
      - expect: { output: { status: deadlocked, items: {}, failures: {} } }

  - name: a Failure lets the others end first
    input: { tasks: [{ id: a, needs: [] }, { id: c, needs: [] }] }
    steps:
      - answer: { gate: a.waiting, event: { type: refuse } }
      - expect: { status: active }
      - answer: { gate: c.waiting, event: { type: finish } }
      - expect:
          status: failed
          output: { reason: 1 of 2 items failed, detail: { status: drained, items: { c: done }, failures: { a: { reason: refused } } } }

  - name: a worker's defect is the Pool's
    input: *three
    steps:
      - answer: { gate: a.waiting, event: { type: crash } }
      - expect: { status: error }
