workspace: { repos: { app: open } }
actors: { build: { command: { argv: open } } }
on: { workspace.lost: .lost }
initial: building
states:
  building:
    invoke: { src: build, input: { worktree: /work/app/default, target: "{{ input.id }}" }, onDone: built }
  built: { type: final, output: "{{ event.output.outcome }}" }
  lost:
    invoke: { src: fail, input: { reason: lost } }
