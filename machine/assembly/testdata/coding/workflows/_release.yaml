input: { type: object, properties: { worktree: { type: string }, sha: { type: string } } }
actors:
  deploy:
    command:
      argv: [./deploy]
      env: { TOKEN: { secret: DEPLOY_TOKEN }, KEY: { secretFile: DEPLOY_TOKEN } }
      pin: true
  upload:
    http:
      method: PUT
      url: https://files.example/reports
      auth: { bearer: DEPLOY_TOKEN }
      body: { file: "dist/{{ input.name }}.pdf", segments: ["{{ input.name }}"], contentType: application/pdf }
initial: deploying
states:
  deploying:
    invoke:
      src: deploy
      input: "{{ input }}"
      onDone:
        - { guard: event.output.outcome == 'exited' && !event.output.dirty && event.output.commit == input.sha, target: uploading }
        - over
  uploading:
    invoke: { src: upload, input: { worktree: "{{ input.worktree }}", name: a b }, onDone: over }
  over: { type: final }
