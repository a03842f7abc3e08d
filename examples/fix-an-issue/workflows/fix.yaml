description: An Agent fixes one issue until the tests pass. A person approves, and one signed commit is pushed.

input:
  type: object
  required: [number, title, body]
  properties: { number: { type: integer }, title: { type: string }, body: { type: string } }

labels: { issue: "{{ input.number }}" }

workspace:
  repos: { app: "{{ vars.repository }}" }

context:
  worktree: /work/app/fix
  branch: "fix/issue-{{ input.number }}"
  task: "Fix issue {{ input.number }}: {{ input.title }}\n\n{{ input.body }}"
  prompt: ""
  summary: ""
  commit: ""
  diff: ""
  problem: ""
  tries: 0

events:
  finish:
    description: Your change is ready to be tested.
    input:
      type: object
      required: [summary]
      properties: { summary: { type: string, description: What you changed and why. } }
  approve:
    description: Push this commit.
  request_changes:
    description: Give the change back to the Agent.
    input:
      type: object
      required: [notes]
      properties: { notes: { type: string } }

actors:
  cut: { worktree: {} }
  coder:
    agent:
      model: local/qwen3
      instructions: You fix issues with the smallest change that is right. You need not commit.
  commit:
    # It commits the files as they are to the run's branch, whichever branch the Agent has switched to.
    command:
      argv: [sh, -c, 'git symbolic-ref HEAD "refs/heads/$BRANCH" && git add --all && git commit --quiet --allow-empty --message Work']
      input: { type: object, required: [branch], properties: { branch: { type: string } } }
      env: { BRANCH: "{{ input.branch }}" }
  tests:
    command: { argv: [sh, test.sh], timeout: 5m }
  diff:
    command:
      argv: [git, diff, --no-ext-diff, --no-textconv, "origin/HEAD...{{ input.commit }}"]
      input: { type: object, required: [commit], properties: { commit: { type: string } } }
      tail: 60000
  publish:
    # With pin, what goes out is the commit that was approved, whatever has happened to the branch since.
    push: { pin: true, squash: true, sign: true }

on:
  workspace.lost: .lost

initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: "{{ context.worktree }}", branch: "{{ context.branch }}" }
      onDone:
        - { guard: "event.output.outcome == 'ready'", target: editing, actions: { assign: { prompt: "{{ context.task }}" } } }
        - stuck

  editing:
    invoke:
      src: coder
      input: { prompt: "{{ context.prompt }}", cwd: "{{ context.worktree }}", continue: true }
    on:
      finish: { target: committing, actions: { assign: { summary: "{{ event.summary }}", tries: "{{ context.tries + 1 }}" } } }
      agent.fault: stuck

  # A command never runs twice by itself. These three are safe to repeat, so they route `unknown` back.
  committing:
    invoke:
      src: commit
      input: { worktree: "{{ context.worktree }}", branch: "{{ context.branch }}" }
      onDone:
        - { guard: "event.output.outcome == 'exited' && event.output.code == 0", target: reading }
        - { guard: "event.output.outcome == 'unknown'", target: committing, reenter: true }
        - stuck

  # A repeated cut changes nothing, and gives the branch's tip.
  reading:
    invoke:
      src: cut
      input: { path: "{{ context.worktree }}", branch: "{{ context.branch }}" }
      onDone:
        - { guard: "event.output.outcome == 'ready'", target: testing, actions: { assign: { commit: "{{ event.output.head }}" } } }
        - stuck

  testing:
    invoke:
      src: tests
      input: { worktree: "{{ context.worktree }}" }
      onDone:
        - { guard: "event.output.outcome == 'exited' && event.output.code == 0", target: comparing }
        - { guard: "event.output.outcome == 'unknown'", target: testing, reenter: true }
        - guard: "context.tries < 4"
          target: editing
          actions: { assign: { prompt: "The tests did not pass:\n\n{{ event.output.tail }}" } }
        - stuck

  comparing:
    invoke:
      src: diff
      input: { worktree: "{{ context.worktree }}", commit: "{{ context.commit }}" }
      onDone:
        - { guard: "event.output.outcome == 'exited' && event.output.tail == ''", target: stuck }
        - guard: "event.output.outcome == 'exited' && event.output.code == 0 && size(event.output.tail) < 60000"
          target: review
          actions: { assign: { diff: "{{ event.output.tail }}" } }
        - { guard: "event.output.outcome == 'unknown'", target: comparing, reenter: true }
        - stuck

  review:
    invoke:
      src: gate
      input:
        meta: { summary: "{{ context.summary }}", commit: "{{ context.commit }}", diff: "{{ context.diff }}", problem: "{{ context.problem }}" }
    on:
      approve: pushing
      request_changes: { target: editing, actions: { assign: { prompt: "The reviewer asks:\n\n{{ event.notes }}", tries: 0 } } }

  pushing:
    invoke:
      src: publish
      input:
        worktree: "{{ context.worktree }}"
        sha: "{{ context.commit }}"
        message: "{{ input.title }}\n\n{{ context.summary }}\n\nFixes #{{ input.number }}"
      onDone:
        - { guard: "event.output.outcome == 'pushed'", target: pushed, actions: { assign: { commit: "{{ event.output.published }}" } } }
        # The Sandbox lasts while the Gate is open, so the work is kept until a person has mended the cause.
        - { target: review, actions: { assign: { problem: "the push was {{ event.output.outcome }}: {{ event.output.reason }}" } } }

  pushed:
    type: final

  stuck:
    invoke: { src: fail, input: { reason: the Agent did not get to a change that passes the tests } }
  lost:
    invoke: { src: fail, input: { reason: "the Sandbox was lost: {{ event.message }}" } }

output: { branch: "{{ context.branch }}", commit: "{{ context.commit }}" }
