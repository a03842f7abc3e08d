tests:
  - name: an issue gets one run, however often it alerts
    steps:
      - deliver:
          kind: sentry
          key: event_alert.triggered
          payload: &checkout { data: { event: { issue_id: 4711, title: TypeError in checkout } } }
          verdict: held
      - expect:
          pool: { active: [4711] }
          requests: { ticket: { key: "4711", input: { issue: "4711", title: TypeError in checkout } } }
      - settle: { slot: ticket, output: { outcome: settled, status: failed } }
      - deliver: { kind: sentry, key: event_alert.triggered, payload: *checkout, verdict: existing }
      - expect: { status: active, pool: { active: [] } }

  - name: a paused Pool keeps what is pushed
    steps:
      - cancel: {}
      - deliver: { kind: sentry, key: event_alert.triggered, payload: *checkout, verdict: held }
      - expect: { pool: { held: [4711] } }

  - name: information is skipped
    steps:
      - deliver:
          kind: sentry
          key: event_alert.triggered
          payload: { data: { event: { issue_id: 1, level: info } } }
          verdict: skipped
