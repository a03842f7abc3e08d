description: Does in its Sandbox whatever its Gate is told, and shows the last outcome there.

workspace:
  repos: { app: "{{ vars.repository }}" }
  secrets: [HELD_TOKEN]

context: { last: null, zero: 0 }

events:
  run: &told { input: { type: object, required: [text], properties: { text: { type: string } } } }
  hurry: *told
  deploy: *told
  ask: *told
  upload: *told
  cut: *told
  push: *told
  enough: { audience: external }
  break: {}
  close: {}
  finish: { input: { type: object, required: [read], properties: { read: { type: string } } } }

actors:
  run:
    command:
      argv: [bash, -c, "{{ input.text }}"]
      input: &text { type: object, required: [text], properties: { text: { type: string } } }
  hurry:
    command: { argv: [bash, -c, "{{ input.text }}"], input: *text, timeout: 1s }
  deploy:
    command: { argv: [bash, -c, "{{ input.text }}"], input: *text, env: { TOKEN: { secret: DEPLOY_TOKEN } } }
  upload:
    http:
      method: PUT
      url: http://127.0.0.1:9009/files
      input: *text
      body: { file: "{{ input.text }}" }
  cut: { worktree: {} }
  push: { push: { squash: true } }
  coder: { agent: { model: local/default, instructions: Run the prompt. } }

on:
  workspace.lost: .lost
  enough: .idle

initial: idle
states:
  idle:
    invoke: { src: gate, input: { meta: { last: "{{ context.last }}" } } }
    on:
      run: running
      hurry: hurrying
      deploy: deploying
      ask: asking
      upload: uploading
      cut: cutting
      push: pushing
      break: { guard: "1 / context.zero > 0", target: closed }
      close: closed
  running:
    invoke:
      - { src: run, input: { worktree: /work/app/default, text: "{{ event.text }}" }, onDone: &back { target: idle, actions: { assign: { last: "{{ event.output }}" } } } }
      - { id: stop, src: gate }
  hurrying:
    invoke: { src: hurry, input: { worktree: /work/app/default, text: "{{ event.text }}" }, onDone: *back }
  deploying:
    invoke: { src: deploy, input: { worktree: /work/app/task, text: "{{ event.text }}" }, onDone: *back }
  uploading:
    invoke: { src: upload, input: { worktree: /work/app/task, text: "{{ event.text }}" }, onDone: *back }
  cutting:
    invoke: { src: cut, input: { path: /work/app/task, branch: "{{ event.text }}" }, onDone: *back }
  pushing:
    invoke: { src: push, input: { worktree: /work/app/task, message: "{{ event.text }}" }, onDone: *back }
  asking:
    invoke: { src: coder, input: { prompt: "{{ event.text }}", cwd: /work/app/default } }
    on:
      finish: { target: idle, actions: { assign: { last: { tail: "{{ event.read }}" } } } }
      agent.fault: lost
  closed: { type: final }
  lost:
    invoke: { src: fail, input: { reason: "{{ event.reason }}" } }
