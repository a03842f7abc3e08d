tests:
  - name: the work goes round until a person approves
    input: { prompt: Add a flag. }
    run: { id: r1 }
    steps:
      - expect: { requests: { cut: { path: /work/app/task, branch: jr2/task-r1 } } }
      - settle: { slot: cut, output: { outcome: ready } }
      - expect:
          agents:
            coder:
              model: local/m
              cwd: /work/app/task
              prompt: "Add a flag.\n\nYou are on the branch jr2/task-r1, in /work/app/task.\n\nThe repository in /work/docs/default is there for you to read."
      - pick: { agent: coder, event: { type: approve }, refused: true }
      - pick: { agent: coder, event: { type: finish, summary: Added. } }
      - expect: { gates: [working.body.review], sandbox: { at: working, live: true } }
      - answer: { gate: review, event: { type: request_changes, notes: " " }, refused: true }
      - answer: { gate: review, event: { type: request_changes, notes: Test it. } }
      - expect: { agents: { coder: { prompt: "The reviewer asks for changes:\n\nTest it." } } }
      - pick: { agent: coder, event: { type: finish, summary: Tested. } }
      - answer: { gate: review, event: { type: approve } }
      - expect: { status: done, output: { branch: jr2/task-r1, summary: Tested. }, sandbox: { live: false } }

  - name: after a fault the new conversation hears the task again
    input: { prompt: Add a flag., branch: flag, model: local/big }
    steps:
      - settle: { slot: cut, output: { outcome: ready } }
      - fault: { agent: coder, reason: overloaded }
      - answer: { gate: review, event: { type: request_changes, notes: Go on. } }
      - expect:
          agents:
            coder:
              model: local/big
              prompt: |-
                Add a flag.

                You are on the branch flag, in /work/app/task.

                The repository in /work/docs/default is there for you to read.

                Some of the work may be done already. The reviewer has asked for these changes:

                Go on.

  - name: a refused cut fails it
    input: { prompt: Add a flag., branch: main }
    steps:
      - settle: { slot: cut, output: { outcome: refused, reason: default has main } }
      - expect: { status: failed, output: { reason: "the Worktree could not be cut: default has main" } }

  - name: so does a loss
    input: { prompt: Add a flag. }
    steps:
      - sandbox: { phase: lost, reason: evicted, message: the node is full }
      - expect: { status: failed, output: { reason: "the Sandbox was lost: the node is full", detail: { reason: evicted } } }
