tests:
  - name: a Chart works in its wrapper's Sandbox
    input:
      chart:
        agents: { reader: { model: local/m, workspace: read } }
        events: { fine: {} }
        initial: a
        states:
          a: { invoke: { src: cut, input: { path: "{{input.repo}}/x", branch: x }, onDone: [{ guard: jr2.ready, target: b }, e] } }
          b: { invoke: { src: reader, input: { prompt: Read., cwd: /work/app/x } }, on: { fine: c } }
          c: { invoke: { src: lint, input: { worktree: /work/app/x }, onDone: d } }
          d: { invoke: { src: publish, input: { worktree: /work/app/x }, onDone: e } }
          e: { type: final, output: { $ref: event.output.outcome } }
    steps:
      - expect: { requests: { cut: { path: /work/app/x } } }
      - settle: { slot: cut, output: { outcome: ready } }
      - expect: { agents: { reader: { cwd: /work/app/x } } }
      - pick: { agent: reader, event: { type: fine } }
      - settle: { slot: lint, output: { outcome: exited } }
      - expect: { requests: { publish: { slot: app } } }
      - settle: { slot: publish, output: { outcome: diverged } }
      - expect: { output: { outcome: done, output: diverged } }

  - name: its Agents get only the access that is allowed
    input:
      chart: { agents: { writer: { model: local/m, workspace: write } }, initial: a, states: { a: { type: final } } }
    steps:
      - expect:
          output: { outcome: refused, report: ['chart.agents.writer.workspace: unknown allowed access "write"; use one of none, read'] }

  - name: its commands must name their directory
    input:
      chart: { initial: a, states: { a: { invoke: { src: lint, onDone: b } }, b: { type: final } } }
    steps:
      - expect:
          output: { outcome: refused, report: ["chart.states.a.invoke.src: the input of lint needs worktree; give the path of a Worktree"] }
