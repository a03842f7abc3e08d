# For `promtool test rules`. A series has a value each minute.
rule_files: [alerts.yaml]
tests:
  - name: a healthy Instance raises nothing
    interval: 1m
    input_series:
      - { series: 'jr2_work_lateness_seconds_bucket{kind="timer",le="0.135"}', values: 0+100x30 }
      - { series: 'jr2_work_lateness_seconds_bucket{kind="timer",le="+Inf"}', values: 0+100x30 }
      - { series: 'jr2_work_oldest_waiting_seconds{kind="timer"}', values: 0x27 90 0 0 }
      - { series: jr2_effects_unplaced, values: 0x27 5 0 0 }
      - { series: jr2_effects_unknown_total, values: 3x30 }
      - { series: 'jr2_http_server_errors_total{route="GET /runs"}', values: 0+1x30 }
      - { series: 'jr2_http_request_duration_seconds_count{route="GET /runs",code="200"}', values: 0+1000x30 }
      - { series: 'jr2_authn_check_duration_seconds_count{code="503"}', values: 0x30 }
      - { series: 'jr2_authn_check_duration_seconds_count{code="200"}', values: 0+1000x30 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="unavailable"}', values: 0x30 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="unauthorized"}', values: 0+1x30 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="delivered"}', values: 0+1x30 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: [] }

  - name: each fault raises its alert, and one event is enough where one matters
    interval: 1m
    input_series:
      - { series: 'jr2_work_lateness_seconds_bucket{kind="timer",le="1.215"}', values: 0+90x30 }
      - { series: 'jr2_work_lateness_seconds_bucket{kind="timer",le="3.645"}', values: 0+100x30 }
      - { series: 'jr2_work_lateness_seconds_bucket{kind="timer",le="+Inf"}', values: 0+100x30 }
      - { series: 'jr2_work_oldest_waiting_seconds{kind="turn"}', values: 0+60x30 }
      - { series: jr2_effects_unplaced, values: 0x20 1x10 }
      - { series: jr2_effects_unknown_total, values: 0x29 1 }
      - { series: 'jr2_http_server_errors_total{route="GET /runs"}', values: 0x26 1x4 }
      - { series: 'jr2_http_request_duration_seconds_count{route="GET /runs",code="503"}', values: _x27 1x4 }
      - { series: 'jr2_authn_check_duration_seconds_count{code="503"}', values: 0+5x30 }
      - { series: 'jr2_authn_check_duration_seconds_count{code="200"}', values: 0+100x30 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="unavailable"}', values: 0x29 1 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="unauthorized"}', values: 0x20 1x10 }
      - { series: 'jr2_hookdoor_deliveries_total{hook="github",result="delivered"}', values: 7x30 }
    promql_expr_test:
      - expr: sum by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="Jr2TimersLate"}', value: 1 }
          - { labels: '{alertname="Jr2WorkWaiting"}', value: 1 }
          - { labels: '{alertname="Jr2NoEffector"}', value: 1 }
          - { labels: '{alertname="Jr2UnknownOutcomes"}', value: 1 }
          - { labels: '{alertname="Jr2ServerErrors"}', value: 1 }
          - { labels: '{alertname="Jr2ChecksUnavailable"}', value: 1 }
          - { labels: '{alertname="Jr2DeliveriesRefused"}', value: 1 }
          - { labels: '{alertname="Jr2DeliveriesUnverified"}', value: 1 }

  - name: a replica counts an unknown before its first scrape, and then none reports
    interval: 1m
    input_series:
      - { series: jr2_effects_unknown_total, values: _x20 1x10 }
    promql_expr_test:
      - expr: sum by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="Jr2UnknownOutcomes"}', value: 1 }
          - { labels: '{alertname="Jr2NoRunhost"}', value: 1 }
