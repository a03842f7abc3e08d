tests:
  - name: the Agent reads its refusal, and its mended plan runs
    input: { service: search }
    steps:
      - pick:
          agent: planner
          event:
            type: run_plan
            chart: { initial: a, states: { a: { invoke: { src: destroy, onDone: b } }, b: { type: final } } }
      - expect:
          requests: {}
          agents:
            planner:
              answer:
                outcome: refused
                report: ['chart.states.a.invoke.src: "destroy" is not lent; use one of fail, gate, probe, restart']
      - pick: { agent: planner, event: { type: run_plan, chart: { name: restart } } }
      - expect: { requests: { restart: { path: /restarts/search } } }
      - settle: { slot: restart, output: { outcome: response } }
      - pick: { agent: planner, event: { type: finish } }
      - expect: { status: done, output: { restarts: 1 } }

  - name: the weekly restart comes as the clock jumps past half past two
    steps:
      - tick: { schedule: weekly, after: "2030-03-30T12:00:00Z", at: "2030-03-31T03:00:00+02:00" }
      - expect: { value: following, requests: { restart: { path: /restarts/search } } }
      - advance: 15m
      - expect: { status: failed }
