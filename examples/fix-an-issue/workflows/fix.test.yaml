tests:
  - name: failing tests go back to the Agent, and the approved commit is pushed
    input: &issue { number: 7, title: add gives the wrong sum, body: "" }
    steps:
      - settle: &cut { slot: cut, output: { outcome: ready, head: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa } }
      - pick: &finish { agent: body/coder, event: { type: finish, summary: add subtracted. } }
      - settle: &committed { slot: commit, output: { outcome: exited, code: 0 } }
      - settle: *cut
      - settle: { slot: tests, output: { outcome: exited, code: 1, tail: add 2 3 gave 6 } }
      - pick: *finish
      - settle: *committed
      - settle: { slot: cut, output: { outcome: ready, head: &mended bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb } }
      - settle: &passed { slot: tests, output: { outcome: exited, code: 0 } }
      - settle: &compared { slot: diff, output: { outcome: exited, code: 0, tail: a diff } }
      - answer: { gate: body.review, event: { type: approve } }
      - expect: { requests: { publish: { sha: *mended } } }
      - settle: { slot: publish, output: { outcome: pushed, published: cccccccccccccccccccccccccccccccccccccccc } }
      - expect: { status: done, output: { branch: fix/issue-7, commit: cccccccccccccccccccccccccccccccccccccccc } }

  - name: a push that is rejected goes back to the reviewer
    input: *issue
    steps:
      - settle: *cut
      - pick: *finish
      - settle: *committed
      - settle: *cut
      - settle: *passed
      - settle: *compared
      - answer: { gate: body.review, event: { type: approve } }
      - settle: { slot: publish, output: { outcome: rejected, reason: the token has expired } }
      - expect: { gates: [body.review] }
