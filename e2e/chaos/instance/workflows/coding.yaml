description: An Agent's tool call and a command each add a line to a file, and the branch is pushed. So the git server sees how often each ran.

input: { type: object, required: [story], properties: { story: { type: string } } }

workspace:
  repos: { app: "http://git.invalid/app.git" }

context: { worktree: /work/app/story }

events: { finish: {} }

actors:
  cut: { worktree: {} }
  coder: { agent: { model: local/default, instructions: Add a line. } }
  command: { command: { argv: [sh, -c, "echo command >>lines; sleep 0.7"] } }
  # git leaves its locks behind when it is killed.
  commit: { command: { argv: [sh, -c, "find ../default/.git -name '*.lock' -delete; git add -A && git commit -q --allow-empty -m lines"] } }
  push: { push: { squash: true } }

# No fault destroys a Sandbox or a model, so a run that fails has broken a promise.
on: { workspace.lost: .broken, agent.fault: .broken }

initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: "{{ context.worktree }}", branch: "{{ input.story }}" }
      onDone: [{ guard: "event.output.outcome == 'ready'", target: editing }, waiting]
  waiting:
    after: { 1s: cutting }
  editing:
    invoke: { src: coder, input: { prompt: Go., cwd: "{{ context.worktree }}" } }
    on: { finish: running }
  running:
    invoke: { src: command, input: { worktree: "{{ context.worktree }}" }, onDone: committing }
  committing:
    invoke:
      src: commit
      input: { worktree: "{{ context.worktree }}" }
      onDone:
        - { guard: "event.output.outcome == 'exited' && event.output.code == 0", target: pushing }
        - { guard: "event.output.outcome == 'unknown'", target: committing, reenter: true }
        - broken
  pushing:
    invoke: { src: push, input: { worktree: "{{ context.worktree }}", message: Lines }, onDone: over }
  over: { type: final }
  broken:
    invoke: { src: fail, input: { reason: broken } }
