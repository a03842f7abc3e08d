input: { type: object, required: [chart], properties: { chart: {} } }
workspace: { repos: { app: "https://git.example/app.git" } }
actors:
  cut: { worktree: {} }
  lint: { command: { argv: [make, lint] } }
  publish: { push: {} }
  open:
    openBody:
      lends: { effects: [cut, lint, publish] }
      allows: { models: [local/m], workspace: [read] }
      ceilings: { turns: 2, wallClock: 1h, transitions: 50, fanOut: 2, size: 8192 }
on: { workspace.lost: .lost }
initial: running
states:
  running:
    invoke: { src: open, input: { chart: "{{ input.chart }}", repo: "{{ input.workspace.repos.app }}" }, onDone: over }
  over: { type: final, output: "{{ event.output }}" }
  lost: { type: final }
