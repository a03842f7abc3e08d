# `jr2 test` plays these on a fake clock, with no server and no secret.
tests:
  - name: an approved commit is deployed once it is signed off
    input: &release
      repo: example/storefront
      pr: 42
      commit: &commit 9fceb02d0ae598e95dc970b74767f19372d61af8
    steps:
      - deliver:
          kind: github
          key: pull_request_review.submitted
          payload:
            repository: { full_name: example/storefront }
            pull_request: { number: 42 }
            review: { state: approved, commit_id: *commit, author_association: MEMBER, user: { login: reviewer-1 } }
      - expect: { gates: [signoff] }
      - answer: { gate: signoff, event: { type: ship }, as: { name: release-manager } }
      - expect:
          requests:
            rollout: { json: { repo: example/storefront, commit: *commit } }
      - settle: { slot: rollout, output: { outcome: response, status: 201 } }
      - expect:
          status: done
          output: { commit: *commit, approvedBy: reviewer-1, shippedBy: release-manager }

  - name: a stranger's approval does not count
    input: *release
    steps:
      - deliver:
          kind: github
          key: pull_request_review.submitted
          payload:
            repository: { full_name: example/storefront }
            pull_request: { number: 42 }
            review: { state: approved, commit_id: *commit, author_association: NONE, user: { login: stranger-1 } }
      - expect: { gates: [review] }

  - name: an approval of another commit does not count
    input: *release
    steps:
      - deliver:
          kind: github
          key: pull_request_review.submitted
          payload:
            repository: { full_name: example/storefront }
            pull_request: { number: 42 }
            review: { state: approved, commit_id: another, author_association: MEMBER, user: { login: reviewer-1 } }
      - expect: { gates: [review] }

  - name: a declined release fails with the reason
    input: *release
    steps:
      - &approve { answer: { gate: review, event: { type: approved, reviewer: reviewer-1 } } }
      - answer: { gate: signoff, event: { type: decline, reason: change freeze } }
      - expect: { status: failed, output: { reason: "declined: change freeze" } }

  - name: a sign-off that never comes ends the release
    input: *release
    steps:
      - *approve
      - advance: 2d
      - expect: { status: failed, output: { reason: the release waited too long for a decision } }

  - name: a service that is down is called again after a pause
    input: *release
    steps:
      - *approve
      - &ship { answer: { gate: signoff, event: { type: ship } } }
      - settle: { slot: rollout, output: { outcome: unreachable } }
      - expect: { requests: {} }
      - advance: 10s
      - settle: { slot: rollout, output: { outcome: response, status: 201 } }
      - expect: { status: done }

  - name: a call in doubt goes to a person, and is never repeated
    input: *release
    steps:
      - *approve
      - *ship
      - settle: { slot: rollout, output: { outcome: unknown } }
      - advance: 30d
      - expect: { gates: [deploying.verify], requests: {} }
      - answer: { gate: deploying.verify, event: { type: confirm } }
      - expect: { status: done }

  - name: a deploy that the service turns down fails the release
    input: *release
    steps:
      - *approve
      - *ship
      - settle: { slot: rollout, output: { outcome: response, status: 409 } }
      - expect: { status: failed, output: { reason: the deploy did not succeed } }
