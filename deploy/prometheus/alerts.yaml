# docs/monitoring.md says what to do about each alert, and alerts_test.yaml shows it firing.
groups:
  - name: jr2
    rules:
      - alert: Jr2TimersLate
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(jr2_work_lateness_seconds_bucket{kind="timer"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One timer in a hundred fires over a second late.

      - alert: Jr2WorkWaiting
        expr: max by (namespace, kind) (jr2_work_oldest_waiting_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Work of the kind {{ $labels.kind }} has been due for over a minute.

      - alert: Jr2NoEffector
        expr: sum by (namespace) (jr2_effects_unplaced) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Effects wait, and no effector is ready.

      - alert: Jr2NoRunhost
        expr: absent(jr2_work_oldest_waiting_seconds)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No runhost reports its metrics.

      # The second half sees what a new replica counted before its first scrape.
      - alert: Jr2UnknownOutcomes
        expr: |
          sum by (namespace) (increase(jr2_effects_unknown_total[15m])) > 0
          or sum by (namespace) (jr2_effects_unknown_total unless jr2_effects_unknown_total offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: An Effect ended as unknown, so its call may or may not have gone out.

      - alert: Jr2ServerErrors
        expr: |
          sum by (namespace, route) (rate(jr2_http_server_errors_total[5m]))
          / sum by (namespace, route) (rate(jr2_http_request_duration_seconds_count[5m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of the answers to {{ $labels.route }} are 5xx.

      - alert: Jr2ChecksUnavailable
        expr: |
          sum by (namespace) (rate(jr2_authn_check_duration_seconds_count{code="503"}[5m]))
          / sum by (namespace) (rate(jr2_authn_check_duration_seconds_count[5m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of requests get 503 because authn cannot check their credentials.

      - alert: Jr2DeliveriesRefused
        expr: |
          sum by (namespace, hook, result) (
            increase(jr2_hookdoor_deliveries_total{result=~"unavailable|hold-full|too-large|unreadable|payload-refused"}[15m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: The Hook {{ $labels.hook }} refused a delivery as {{ $labels.result }}.

      - alert: Jr2DeliveriesUnverified
        expr: |
          sum by (namespace, hook) (increase(jr2_hookdoor_deliveries_total{result="unauthorized"}[15m])) > 0
          unless sum by (namespace, hook) (increase(jr2_hookdoor_deliveries_total{result="delivered"}[15m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The Hook {{ $labels.hook }} gets only deliveries that it cannot verify.
