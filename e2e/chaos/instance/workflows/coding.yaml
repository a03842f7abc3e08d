description: >-
  An Agent's two calls and a command each add a line to a file, and that commit is pushed. So the git server sees how often each ran.
  Then a credentialed command reads the file, and it is sent to the target.

input:
  type: object
  required: [story, stay]
  properties:
    story: { type: string }
    stay: { type: boolean, description: The run never ends by itself. }

workspace:
  repos: { app: "http://git.invalid/app.git" }

context: { worktree: /work/app/story, sha: "" }

events: { finish: {} }

actors:
  cut: { worktree: {} }
  coder: { agent: { model: local/default, instructions: Add two lines., mcp: [{ server: lines }] } }
  command: { command: { argv: [sh, -c, "echo command >>lines; sleep 0.7"] } }
  commit: { command: { argv: [sh, -c, "git add -A && git commit -q --allow-empty -m lines && git rev-parse HEAD"] } }
  # This commit is past the pin, so neither the push nor the deploy may have it.
  stray: { command: { argv: [sh, -c, "echo stray >>lines; git commit -qam stray"] } }
  push: { push: { pin: true, squash: true, sign: true } }
  deploy:
    command:
      argv: [sh, -c, "echo ${TOKEN:+deployed}; sleep 0.4"]
      env: { TOKEN: { secret: DEPLOY_TOKEN } }
      pin: true
  upload:
    http:
      method: PUT
      url: http://target.invalid/upload
      timeout: 60s
      body: { file: lines, segments: ["{{ effect.id }}"] }

# No fault destroys a Sandbox or a model, so a run that fails has broken a promise.
on:
  workspace.lost: [{ guard: "event.reason == 'removed'", target: .over }, .broken]
  agent.fault: .broken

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
        - guard: "event.output.outcome == 'exited' && event.output.code == 0"
          target: straying
          actions: { assign: { sha: "{{ event.output.tail.trim() }}" } }
        - { guard: "event.output.outcome == 'unknown'", target: committing, reenter: true }
        - broken
  straying:
    invoke: { src: stray, input: { worktree: "{{ context.worktree }}" }, onDone: pushing }
  pushing:
    invoke: { src: push, input: { worktree: "{{ context.worktree }}", sha: "{{ context.sha }}", message: Lines }, onDone: deploying }
  deploying:
    invoke: { src: deploy, input: { worktree: "{{ context.worktree }}", sha: "{{ context.sha }}" }, onDone: uploading }
  uploading:
    invoke: { src: upload, input: { worktree: "{{ context.worktree }}" }, onDone: [{ guard: input.stay, target: staying }, over] }
  staying: {}
  over: { type: final }
  broken:
    invoke: { src: fail, input: { reason: broken } }
