workspace: { repos: { app: "https://git.example/app.git" } }

context: { last: null }

events: { test: {}, push: {}, finish: {} }

actors:
  cut: { worktree: {} }
  test: { command: { argv: [make, test] } }
  push: { push: { squash: true } }

on: { workspace.lost: .lost }
initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: /work/app/task, branch: task }
      onDone: &back { target: waiting, actions: { assign: { last: "{{ event.output }}" } } }
  waiting:
    invoke: { src: gate, input: { meta: { last: "{{ context.last }}" } } }
    on: { test: testing, push: pushing, finish: finished }
  testing:
    invoke: { src: test, input: { worktree: /work/app/task }, onDone: *back }
  pushing:
    invoke: { src: push, input: { worktree: /work/app/task, message: A change }, onDone: *back }
  finished: { type: final }
  lost:
    invoke: { src: fail, input: { reason: "{{ event.reason }}" } }
