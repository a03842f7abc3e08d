description: An Agent does a task on a branch, and a person reviews it. It never pushes.

input:
  type: object
  required: [prompt]
  properties:
    prompt: { type: string, pattern: '\S', description: What the Agent is to do. }
    branch: { type: string, minLength: 1, description: "The branch to work on. The default is jr2/task-<run id>." }
    model: { type: string, pattern: "^[^/]+/.+$", description: "<provider>/<id>, in place of the coder's own." }
    thinkingLevel: { enum: [off, minimal, low, medium, high, xhigh] }

workspace:
  repos: open

context:
  branch: "{{ input.?branch.orValue('jr2/task-' + run.id) }}"
  worktree: "/work/{{ input.workspace.slots[0] }}/task"
  summary: ""
  reason: "" # why the last Turn ended with no summary
  notes: [] # all that the reviewer has asked for
  remembers: false # whether the conversation has heard the task

events:
  finish:
    description: Say that the task is done and committed, and hand it to a person for review.
    audience: agent
    input:
      type: object
      required: [summary]
      properties:
        summary: { type: string, description: "What you changed and how you checked it, or why you could not." }
  approve:
    description: Accept the work. This deletes the Sandbox, so take the branch out first.
    audience: external
  request_changes:
    description: Send the work back to the Agent.
    audience: external
    input:
      type: object
      required: [notes]
      properties:
        notes: { type: string, pattern: '\S', description: What should change. }

actors:
  cut:
    worktree: {}
  coder:
    agent:
      model: open
      description: Does the task in the Worktree of the first Repo Slot.
      instructions: >-
        You are a software engineer who works alone on one task, in a git worktree. Read the code before you change it, follow
        its conventions, and run its tests. Commit your work to the branch that is checked out. Do not switch branches, and do
        not push. When you are done, or cannot go on, pick finish and say so plainly.

on:
  workspace.lost: .lost

initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: "{{ context.worktree }}", branch: "{{ context.branch }}" }
      onDone:
        - { guard: event.output.outcome == 'ready', target: working }
        - uncut

  working:
    invoke:
      src: coder
      input:
        cwd: "{{ context.worktree }}"
        continue: true
        model: "{{ input.?model }}"
        thinkingLevel: "{{ input.?thinkingLevel }}"
        # After a fault the conversation is new, so it gets the task and all the notes again.
        prompt: >-
          {{ context.remembers ? 'The reviewer asks for changes:\n\n' + context.notes[size(context.notes) - 1] :
          ([input.prompt, 'You are on the branch ' + context.branch + ', in ' + context.worktree + '.']
          + input.workspace.slots.slice(1, size(input.workspace.slots)).map(s, 'The repository in /work/' + s + '/default is there for you to read.')
          + (size(context.notes) > 0 ? ['Some of the work may be done already. The reviewer has asked for these changes:'] : [])
          + context.notes).join('\n\n') }}
    on:
      finish:
        target: review
        actions: { assign: { summary: "{{ event.summary }}", reason: "", remembers: true } }
      agent.fault:
        target: review
        actions: { assign: { summary: "", reason: "{{ event.reason }}", remembers: false } }

  review:
    description: Look at the branch with jr2 workspace shell. Approving deletes the Sandbox, with all that is not pushed.
    invoke:
      src: gate
      input:
        meta:
          summary: "{{ context.remembers ? optional.of(context.summary) : optional.none() }}"
          reason: "{{ context.remembers ? optional.none() : optional.of(context.reason) }}"
          branch: "{{ context.branch }}"
          worktree: "{{ context.worktree }}"
    on:
      approve: approved
      request_changes:
        target: working
        actions: { assign: { notes: "{{ context.notes + [event.notes] }}" } }

  approved:
    type: final
    output: { branch: "{{ context.branch }}", summary: "{{ context.summary }}" }

  uncut:
    invoke: { src: fail, input: { reason: "the Worktree could not be cut: {{ event.output.reason }}" } }

  lost:
    invoke:
      src: fail
      input: { reason: "the Sandbox was lost: {{ event.message }}", detail: { reason: "{{ event.reason }}" } }
