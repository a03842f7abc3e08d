description: An Agent mends the code until the tests pass, and a reviewed commit is pushed.
input:
  type: object
  required: [issue, repo]
  additionalProperties: false
  properties: { issue: { type: integer }, repo: { type: string }, ref: { type: string } }
labels: { issue: "{{ input.issue }}" }
concurrency: { key: "{{ input.repo }}" }
triggers:
  github:
    issues.opened:
      input: { issue: "{{ payload.issue.number }}", repo: "https://git.example/app.git" }

workspace:
  repos:
    app: { url: "{{ input.repo }}", ref: "{{ input.?ref }}" }
    docs: "git@git.example:docs.git"
  resources: { limits: { memory: 1.5Gi, cpu: 500m } }
  image: golang:1
  secrets: [NPM_TOKEN]

context: { path: "{{ input.workspace.repos.app }}/fix", head: "", published: "" }
events:
  test:
    audience: agent
    input: { type: object, required: [only], properties: { only: { type: string } } }
  approve: { audience: external }

actors:
  cut: { worktree: { expect: new } }
  tip: { worktree: {} }
  coder: { agent: { model: local/m } }
  tests:
    command:
      argv: [make, -j, 2, "ONLY={{ input.only }}"]
      input: { type: object, additionalProperties: false, properties: { only: { type: string } } }
      env: { RUN: "{{ run.id }}", EMPTY: "" }
  review:
    gate:
      meta: { type: object, required: [issue], properties: { issue: { type: integer } } }
      key: "{{ meta.issue }}"
      since: run
      hooks: { github: { issues.closed: { key: "{{ payload.issue.number }}", send: { type: approve } } } }
  publish: { push: { slot: app, pin: true, squash: true, sign: true } }
  rescue: { push: { slot: app } }
  release: { machine: { file: _release.yaml } }

on:
  workspace.lost: .lost
  agent.fault: .broken
  run.cancel: .rescuing

initial: cutting
states:
  cutting:
    invoke:
      src: cut
      input: { path: "{{ context.path }}", branch: "fix/{{ input.issue }}" }
      onDone:
        - { guard: event.output.outcome == 'ready' && event.output.path == context.path && event.output.slot == 'app', target: coding }
        - broken
  coding:
    invoke: { src: coder, input: { prompt: Mend it., cwd: "{{ context.path }}" } }
    initial: editing
    states:
      editing: { on: { test: testing } }
      testing:
        invoke:
          src: tests
          fromPick: test
          input: { worktree: "{{ context.path }}" }
          onDone:
            - { guard: event.output.outcome == 'exited' && event.output.code == 0, target: "#fix.reading" }
            - editing
  reading:
    invoke:
      src: tip
      input: { path: "{{ context.path }}", branch: "fix/{{ input.issue }}" }
      onDone:
        - { guard: event.output.outcome == 'ready', target: review, actions: { assign: { head: "{{ event.output.head }}" } } }
        - broken
  review:
    invoke: { src: review, input: { meta: { issue: "{{ input.issue }}" } } }
    on: { approve: pushing }
  pushing:
    invoke:
      src: publish
      input: { worktree: "{{ context.path }}", sha: "{{ context.head }}", message: "Fix #{{ input.issue }}" }
      onDone:
        - guard: event.output.outcome == 'pushed' && event.output.sync == 'synced'
          target: releasing
          actions: { assign: { published: "{{ event.output.published }}" } }
        - broken
  releasing:
    invoke: { src: release, input: { worktree: "{{ context.path }}", sha: "{{ context.published }}" }, onDone: fixed }
  fixed: { type: final, output: { commit: "{{ context.published }}" } }
  rescuing:
    on: { workspace.lost: lost }
    invoke: { src: rescue, input: { worktree: "{{ context.path }}" }, onDone: rescued }
  rescued: { type: final }
  broken:
    invoke: { src: fail, input: { reason: broken } }
  lost:
    invoke: { src: fail, input: { reason: "{{ event.reason }}: {{ event.message }}" } }
