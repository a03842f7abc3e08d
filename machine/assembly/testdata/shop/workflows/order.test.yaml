tests:
  - name: a review approves it, and the second charge works
    input: { repo: acme/shop, price: 3, count: 2.0 }
    run: { id: r1, startedBy: buyer-1 }
    steps:
      - expect: { gates: [control, approval], requests: {} }
      - answer: { gate: approval, event: { type: approve }, as: buyer-1, refused: true }
      - deliver:
          kind: github
          key: pull_request_review.submitted
          payload: { repository: { full_name: acme/other }, review: { state: approved } }
      - expect: { value: { open: approval } }
      - deliver:
          kind: github
          key: pull_request_review.submitted
          as: github
          payload: { repository: { full_name: acme/shop }, review: { state: approved, user: { login: reviewer-1 } } }
      - expect:
          context: { total: 6, by: github }
          requests:
            charge:
              method: POST
              url: https://pay.example:8443/v1/charges/a%2Fb?dry=false
              path: /v1/charges/a%2Fb
              query: { dry: false }
              headers: { Authorization: Bearer <PAY_TOKEN>, idempotency-key: r1.4, x-other: null }
              json: { amount: 6 }
              text: '{"amount":6}'
      - settle: { slot: charge, output: { outcome: unknown } }
      - advance: 1999ms
      - expect: { gates: [control, pay.waiting] }
      - advance: 1ms
      - settle: { slot: pay.charging, output: { outcome: response, json: { id: 9007199254740993 } } }
      - expect:
          requests:
            announce:
              url: https://chat.example/hooks/<CHAT_PATH>?v=1
              headers: { authorization: "Basic shop:<CHAT_PASSWORD>" }
              form: { text: paid 6, tag: [a, b] }
      - settle: { slot: announce, output: { outcome: refused } }
      - expect: { status: done, gates: [], output: { total: 6, charge: 9007199254740993 } }

  - name: a declined charge is caught, and any other Failure ends the run
    input: { repo: acme/shop, price: 1.5 }
    run: { startedBy: { name: buyer-1 } }
    steps:
      - answer: { gate: approval, event: { type: approve } }
      - settle: { slot: charge, output: { outcome: response, status: 402 } }
      - answer: { gate: approval, event: { type: approve } }
      - settle: { slot: charge, output: { outcome: response, status: 500, json: { error: down } } }
      - expect: { status: failed, value: { open: paying }, output: { reason: broken, detail: "/id: is required" } }

  - name: a pause stops the clock
    input: { repo: acme/shop, price: 1 }
    steps:
      - answer: { gate: control, event: { type: pause } }
      - advance: 2d
      - answer: { gate: control, event: { type: resume } }
      - expect: { value: { open: approval } }
      - cancel: {}
      - expect: { status: cancelled, gates: [] }
