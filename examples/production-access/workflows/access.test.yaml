# `jr2 test` plays these on a fake clock, with no server, no Slack and no IAM service.
tests:
  - name: a command, a click and a sign-in grant the role for the requested hours
    run: { id: run-1 }
    steps:
      - deliver: &command
          kind: slack
          key: slash_command./access
          payload: { text: orders-db-read 1.5 a stuck refund }
          as: { person: lead-1, groups: [engineers] }
          reply: "Asking for two approvals: http://jr2.test/console/runs/run-1"
      - &asked { settle: { slot: ask, output: { outcome: response } } }
      - deliver: &click
          kind: slack
          key: block_actions.approve
          payload: { actions: [{ value: run-1 }] }
          as: lead-2
          reply: Your approval is counted.
      - expect: { requests: {} }
      - &second { answer: { gate: approval, event: { type: approve }, as: { via: jwt, name: u-203, person: lead-3 } } }
      - expect:
          requests:
            grant:
              method: PUT
              path: /grants/run-1
              headers: { authorization: "Bearer <token of {{ vars.clientId }}>" }
              json: { person: lead-1, role: orders-db-read, expiresAt: "2030-01-01T01:30:00Z" }
      - &granted { settle: { slot: grant, output: { outcome: response, status: 201, json: { signInUrl: "https://db.example.com" } } } }
      - &told { settle: { slot: tell, output: { outcome: response } } }
      - advance: 89m
      - expect: { value: { granted: held } }
      - advance: 1m
      - expect: { requests: { revoke: { method: DELETE, path: /grants/run-1 } } }
      - &revoked { settle: { slot: revoke, output: { outcome: response, status: 204 } } }
      - *told
      - expect: { status: done, output: { approvedBy: [lead-2, lead-3], until: "2030-01-01T01:30:00Z" } }

  - name: whoever asked does not count, and nobody counts twice
    <<: &request
      input: { role: orders-db-read, hours: 2, why: a stuck refund }
      run: { id: run-1, startedBy: lead-1 }
    steps:
      - deliver: { <<: *click, as: lead-1, reply: "Only approvers decide. Each counts once, and nobody approves their own request." }
      - &first { deliver: *click }
      - answer: { gate: approval, event: { type: approve }, as: { via: jwt, name: u-202, person: lead-2 }, refused: true }
      - answer: { gate: approval, event: { type: approve }, as: { via: token, name: instance }, refused: true }
      - expect: { gates: [approval], context: { approvers: [lead-2] } }

  - name: one approval gets a reminder, and then expires
    <<: *request
    steps:
      - *asked
      - *first
      - advance: "{{ vars.remindAfter }}"
      - expect: { value: { approval: reminding }, gates: [approval] }
      - *asked
      - advance: "{{ vars.expireAfter }}"
      - *told
      - expect: { status: failed, output: { reason: it expired } }

  - name: one approver can decline
    <<: *request
    steps:
      - deliver: { <<: *click, key: block_actions.decline, reply: Declined. }
      - *told
      - expect: { status: failed, output: { reason: lead-2 declined } }

  - name: a grant that was never sent needs no revoke
    <<: *request
    steps:
      - *first
      - *second
      - settle: { slot: grant, output: { outcome: unreachable, reason: no route } }
      - *told
      - expect: { status: failed, output: { reason: "the grant was not sent: no route" } }

  - name: a grant in doubt is revoked
    <<: *request
    steps:
      - *first
      - *second
      - settle: { slot: grant, output: { outcome: unknown } }
      - settle: { slot: revoke, output: { outcome: response, status: 404 } }
      - *told
      - expect: { status: failed, output: { reason: the IAM service did not confirm the grant } }

  - name: a cancel while the grant is under way revokes it
    <<: *request
    steps:
      - *first
      - *second
      - cancel: {}
      - *revoked
      - *told
      - expect: { status: cancelled, value: revoked }

  - name: a defect revokes it
    <<: *request
    steps:
      - *first
      - *second
      - settle: { slot: grant, output: { outcome: response, status: 201, json: { renamed: true } } }
      - *revoked
      - *told
      - expect: { status: error, value: revoked, fault: json }

  - name: a revoke that fails is reported and tried again, through a cancel too
    <<: *request
    steps:
      - *first
      - *second
      - *granted
      - advance: 2h
      - &down { settle: { slot: revoke, output: { outcome: response, status: 503 } } }
      - *told
      - cancel: {}
      - *down
      - advance: 1m
      - *revoked
      - *told
      - expect: { status: cancelled, value: revoked }

  - name: a command in the wrong form gets the usage
    steps:
      - deliver: &wrong
          <<: *command
          payload: { text: orders-db-read all day }
          reply: "Write /access, a role ({{ vars.roles.join(', ') }}), up to {{ vars.maxHours }} hours, and why."
      - deliver: { <<: *wrong, payload: { text: orders-db-read 999 a long job } }
      - deliver: { <<: *wrong, payload: { text: root 1 a quick look } }
      - expect: { status: none }

  - name: someone whom jr2.yaml does not list starts nothing
    steps:
      - deliver: { <<: *command, as: { onBehalfOf: U0GUEST1 }, reply: "" }
      - expect: { status: none }
