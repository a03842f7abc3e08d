tests:
  - name: each worker has a Sandbox of its own
    steps:
      - expect:
          sandbox: { at: building.b, repos: { app: "https://git.example/b.git" } }
          requests: { building.a.body.building: { argv: [make, a] } }
      - expect: { sandbox: { at: building.c, live: false } }
      - sandbox: { at: building.a, phase: lost }
      - expect: { sandbox: { at: building.c, live: true } }
      - settle: { slot: building.b.body.building, output: { outcome: timeout } }
      - settle: { slot: build, output: { outcome: killed, reason: out of memory } }
      - expect:
          sandbox: { live: false }
          output: { status: drained, items: { b: timeout, c: killed }, failures: { a: { reason: lost } } }
