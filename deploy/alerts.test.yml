# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: scanners and an endpoint that was never used wake nobody
    interval: 1m
    input_series:
      - { series: 'hookledger_signature_refusals_total{endpoint="shop",cause="no_header"}', values: 0+100x30 }
      - { series: 'hookledger_last_event_timestamp_seconds{endpoint="shop"}', values: 0x30 }
      - { series: 'hookledger_keys_end_timestamp_seconds{endpoint="shop"}', values: 0x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }
  - name: one 413, a wrong secret and an old dead letter each fire
    interval: 1m
    input_series:
      - { series: 'hookledger_rejections_total{endpoint="shop",cause="too_large"}', values: 0x10 1x20 }
      - { series: 'hookledger_signature_refusals_total{endpoint="shop",cause="no_match"}', values: 0+1x30 }
      - { series: hookledger_dead_letters_oldest_age_seconds, values: 0+60x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="HookledgerBodyTooLarge"}', value: 1 }
          - { labels: '{alertname="HookledgerSignaturesRefused"}', value: 1 }
          - { labels: '{alertname="HookledgerDeadLetters"}', value: 1 }
  - name: a stalled loop fires, unless its replica has lost the database
    interval: 1m
    input_series:
      - { series: 'hookledger_loop_stalled{instance="a",loop="prune"}', values: 1x30 }
      - { series: 'hookledger_database_up{instance="a"}', values: 1x30 }
      - { series: 'hookledger_loop_stalled{instance="b",loop="prune"}', values: 1x30 }
      - { series: 'hookledger_database_up{instance="b"}', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="HookledgerLoopStalled",instance="a"}', value: 1 }
          - { labels: '{alertname="HookledgerDatabaseUnavailable",instance="b"}', value: 1 }
  - name: an order's mismatch fires its own alert, and a payment's the other
    interval: 1m
    input_series:
      - { series: 'hookledger_mismatches{instance="a"}', values: 1x40 2x40 }
      - { series: 'hookledger_order_mismatches{instance="a",kind="paid_twice"}', values: 1x80 }
      - { series: 'hookledger_order_mismatches{instance="a",kind="underpaid"}', values: 0x80 }
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="HookledgerOrdersMispaid",kind="paid_twice"}', value: 1 }
      - expr: count(ALERTS{alertname="HookledgerMismatches",alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - { labels: '{}', value: 1 }
  - name: many wrong tokens fire, and a mistyped log-in now and then does not
    interval: 1m
    input_series:
      - { series: 'hookledger_auth_failures_total{via="api"}', values: 0+60x30 }
      - { series: 'hookledger_auth_failures_total{via="console"}', values: 0+1x30 }
    promql_expr_test:
      - expr: count by (alertname, via) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="HookledgerAccessRefused",via="api"}', value: 1 }
