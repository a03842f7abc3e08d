# `jr2 test` plays these on a fake clock, with no server. They hold in each environment: try `jr2 test --env production`.
tests:
  - name: each region is healthy before the next begins, and the polls back off
    <<: &rollout
      input: { service: cart, version: v2, regions: ["{{ vars.regions[0] }}", "{{ vars.regions[1] }}"] }
      run: { id: run-1 }
    steps:
      - expect:
          labels: { service: cart, version: v2 }
          concurrencyKey: cart
          requests: { deploy: { url: "{{ vars.deployUrl }}/rollouts/run-1/{{ vars.regions[0] }}", json: { service: cart, version: v2 } } }
      - &taken { settle: { slot: deploy, output: { outcome: response, status: 202 } } }
      - &pause { advance: "{{ vars.pauses[0] }}" }
      - &progressing { settle: { slot: poll, output: { outcome: response, json: { state: progressing } } } }
      - *pause
      - expect: { requests: {} }
      - *pause
      - settle: { slot: poll, output: { outcome: unreachable } }
      - advance: "{{ vars.pauses[2] }}"
      - &healthy { settle: { slot: poll, output: { outcome: response, json: { state: healthy } } } }
      - expect: { requests: { deploy: { path: "/rollouts/run-1/{{ vars.regions[1] }}" } } }
      - *taken
      - *pause
      - *healthy
      - expect: { status: done }

  - name: a region that fails is rolled back, and then the one before it
    <<: *rollout
    steps:
      - *taken
      - *pause
      - *healthy
      - *taken
      - *pause
      - &failed { settle: { slot: poll, output: { outcome: response, json: { state: failed } } } }
      - expect: { requests: { rollback: { path: "/rollouts/run-1/{{ vars.regions[1] }}/rollback" } } }
      - &undone { settle: { slot: rollback, output: { outcome: response } } }
      - &undoingFirst { expect: { requests: { rollback: { path: "/rollouts/run-1/{{ vars.regions[0] }}/rollback" } } } }
      - *undone
      - expect: { status: failed, output: { reason: rolled back, detail: "{{ vars.regions[1] }}: the deploy failed" } }

  - name: a region that is not healthy after the last pause is rolled back
    <<: *rollout
    steps: [*taken, &long { advance: 1h }, *progressing, *long, *progressing, *long, *progressing, *long, *progressing,
      *long, *progressing, *long, *progressing, *long, *progressing, *long, *progressing, *undoingFirst]

  - name: a deploy that was never sent is tried again, and one that is turned down is not
    <<: *rollout
    steps:
      - settle: { slot: deploy, output: { outcome: unreachable } }
      - *pause
      - settle: { slot: deploy, output: { outcome: response, status: 422 } }
      - settle: { slot: rollback, output: { outcome: response, status: 404 } }
      - expect: { status: failed, output: { reason: rolled back, detail: "{{ vars.regions[0] }}: HTTP 422" } }

  - name: a deploy in doubt is sent again only if a person says that it was lost
    <<: *rollout
    steps:
      - &unknown { settle: { slot: deploy, output: { outcome: unknown } } }
      - advance: 7d
      - expect: { gates: [region.inDoubt], requests: {} }
      - answer: { gate: inDoubt, event: { type: lost } }
      - settle: { slot: deploy, output: { outcome: response, status: 504 } }
      - answer: { gate: inDoubt, event: { type: arrived } }
      - *pause
      - expect: { requests: { poll: { method: GET } } }

  - name: the person can roll back instead
    <<: *rollout
    steps:
      - *unknown
      - answer: { gate: inDoubt, event: { type: abort } }
      - *undoingFirst

  - name: a cancel rolls back a deploy that is under way
    <<: *rollout
    steps:
      - cancel: {}
      - *undoingFirst
      - *undone
      - expect: { status: cancelled }

  - name: so does a defect
    <<: *rollout
    steps:
      - *taken
      - defect: anything
      - *undone
      - expect: { status: error, fault: anything }

  - name: a rollback that fails waits for a person, and a cancel does not skip it
    <<: *rollout
    steps:
      - *taken
      - *pause
      - *failed
      - &down { settle: { slot: rollback, output: { outcome: response, status: 500 } } }
      - answer: { gate: stuck, event: { type: tryAgain } }
      - cancel: {}
      - *down
      - answer: { gate: stuck, event: { type: doneByHand } }
      - expect: { status: cancelled, context: { touched: [] } }
