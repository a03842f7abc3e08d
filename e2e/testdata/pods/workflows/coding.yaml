description: Commit in a Sandbox, wait for a person, and push.

workspace:
  repos: { app: "https://git.example/acme/app.git" }
  user: docker.io/library/buildpack-deps:bookworm-scm

events:
  approve: {}

actors:
  cut:
    worktree: {}
  edit:
    command:
      argv: [bash, -ec, "echo mended >README && git -c user.name=Coder -c user.email=coder@example.com commit -qam Mend"]
  publish:
    push: {}

on:
  workspace.lost: .unsuccessful

initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: /work/app/task, branch: mend }
      onDone: [{ guard: event.output.outcome == 'ready', target: editing }, unsuccessful]
  editing:
    invoke:
      src: edit
      input: { worktree: /work/app/task }
      onDone: [{ guard: "event.output.outcome == 'exited' && event.output.code == 0", target: review }, unsuccessful]
  review:
    invoke: { src: gate }
    on: { approve: pushing }
  pushing:
    invoke:
      src: publish
      input: { worktree: /work/app/task }
      onDone: [{ guard: event.output.outcome == 'pushed', target: pushed }, unsuccessful]
  pushed:
    type: final
  unsuccessful:
    invoke: { src: fail, input: { reason: a step did not succeed } }
