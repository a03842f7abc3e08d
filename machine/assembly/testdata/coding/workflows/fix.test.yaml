tests:
  - name: from a delivery to a pushed commit
    steps:
      - deliver: { kind: github, key: issues.opened, payload: { issue: { number: 7 } } }
      - expect:
          value: cutting
          labels: { issue: 7 }
          concurrencyKey: https://git.example/app.git
          sandbox: { phase: ready, repos: { app: "https://git.example/app.git", docs: "git@git.example:docs.git" } }
          requests: { cut: { path: /work/app/fix, branch: fix/7, expect: new } }
      - settle: { slot: cut, output: { outcome: ready } }
      - expect: { agents: { coder: { cwd: /work/app/fix, allowed: [test] } } }
      - pick: { agent: coder, event: { type: test, only: "a; rm -rf {{ x }}" } }
      - expect:
          requests:
            tests:
              argv: [make, -j, 2, "ONLY=a; rm -rf {{ x }}"]
              worktree: /work/app/fix
              env: { RUN: 00000000-0000-0000-0000-000000000000, EMPTY: "", OTHER: null }
      - settle: { slot: tests, output: { outcome: exited, code: 2, tail: FAIL } }
      - expect: { agents: { coder: { answer: { outcome: exited, code: 2, tail: FAIL } } } }
      - pick: { agent: body/coder, event: { type: test, only: a } }
      - settle: { slot: tests, output: { outcome: exited } }
      - expect: { agents: { coder: { open: false } } }
      - settle: { slot: tip, output: { outcome: ready, found: held, head: abcdefabcdefabcdefabcdefabcdefabcdefabcd } }
      - expect: { gates: [body.review] }
      - deliver: { kind: github, key: issues.closed, payload: { issue: { number: 7 } } }
      - expect:
          requests:
            publish: { slot: app, sha: abcdefabcdefabcdefabcdefabcdefabcdefabcd, message: "Fix #7", squash: true, sign: true, force: false }
      - settle: { slot: publish, output: { outcome: pushed } }
      - expect: { requests: { deploy: { env: { TOKEN: <DEPLOY_TOKEN>, KEY: <file of DEPLOY_TOKEN> } } } }
      - settle: { slot: deploy, output: { outcome: exited } }
      - expect:
          requests:
            upload: { path: /reports/a%20b, worktree: /work/app/fix, file: dist/a b.pdf, headers: { content-type: application/pdf } }
      - settle: { slot: upload, output: { outcome: response } }
      - expect:
          status: done
          value: fixed
          context: { path: /work/app/fix }
          output: { commit: "2222222222222222222222222222222222222222" }
          sandbox: { live: false }

  - name: a queued run holds no Sandbox, and one that waits has not begun its body
    input: &input { issue: 7, repo: "https://git.example/app.git", ref: next }
    run: { queued: true, sandboxes: wait }
    steps:
      - expect: { sandbox: { live: false } }
      - begin: {}
      - expect:
          value: placing
          requests: {}
          sandbox: { live: true, repos: { app: { url: "https://git.example/app.git", ref: next }, docs: "git@git.example:docs.git" } }
      - sandbox: { phase: attaching }
      - expect: { value: attaching }
      - sandbox: { phase: failed, message: there is no branch next }
      - expect: { status: failed, value: failing, output: { reason: there is no branch next }, sandbox: { live: false } }

  - name: the body decides about a loss
    input: *input
    steps:
      - sandbox: { phase: lost, reason: evicted, message: the node is full }
      - expect: { status: failed, value: lost, output: { reason: "evicted: the node is full" } }

  - name: the Sandbox outlives the cleanup
    input: *input
    steps:
      - cancel: {}
      - expect: { ending: cancelled, sandbox: { live: true }, requests: { rescue: { slot: app } } }
      - settle: { slot: rescue, output: { outcome: rejected } }
      - expect: { status: cancelled, value: rescued, sandbox: { live: false } }

  - name: a cleanup hears of a loss
    input: *input
    steps:
      - cancel: {}
      - sandbox: { phase: lost }
      - expect: { status: cancelled, output: { reason: "gone: the Sandbox is gone" } }

  - name: a retry has the Sandbox again
    input: *input
    steps:
      - defect: planted
      - expect: { status: error, sandbox: { live: false } }
      - retry: {}
      - expect: { status: failed, output: { reason: broken } }
