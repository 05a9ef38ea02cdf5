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
  - name: a proxy that is not trusted fires, and one stranger's request does not
    interval: 1m
    input_series:
      - { series: 'hookledger_rejections_total{endpoint="shop",cause="untrusted_proxy"}', values: 0+1x30 }
      - { series: 'hookledger_rejections_total{endpoint="shop",cause="address_not_allowed"}', values: 0x22 1x8 }
    promql_expr_test:
      - expr: count by (alertname, cause) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="HookledgerAddressesRefused",cause="untrusted_proxy"}', value: 1 }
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
      - { series: 'hookledger_settlement_mismatches{instance="a",check="lines",kind="unknown_line"}', values: 0x80 }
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
  - name: each check of settlement fires its own alert, and not the one for payments
    interval: 1m
    input_series:
      - { series: 'hookledger_mismatches{instance="a"}', values: 5x150 }
      - { series: 'hookledger_order_mismatches{instance="a",kind="underpaid"}', values: 0x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="lines",kind="unknown_line"}', values: 1x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="lines",kind="line_net_differs"}', values: 0x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="payments",kind="settled_amount_differs"}', values: 1x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="payouts",kind="payout_differs"}', values: 1x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="balance",kind="balance_differs"}', values: 1x150 }
      - { series: 'hookledger_settlement_mismatches{instance="a",check="deposits",kind="deposit_missing"}', values: 1x150 }
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 150m
        exp_samples:
          - { labels: '{alertname="HookledgerLinesUnexplained",kind="unknown_line"}', value: 1 }
          - { labels: '{alertname="HookledgerSettledAmountsDiffer",kind="settled_amount_differs"}', value: 1 }
          - { labels: '{alertname="HookledgerPayoutsDiffer",kind="payout_differs"}', value: 1 }
          - { labels: '{alertname="HookledgerProviderBalanceDiffers",kind="balance_differs"}', value: 1 }
          - { labels: '{alertname="HookledgerDepositsDiffer",kind="deposit_missing"}', value: 1 }
  - name: a settlement sync that the next one mends wakes nobody, and one that stays stopped or behind fires
    interval: 1m
    input_series:
      - { series: hookledger_settlement_syncs_stopped, values: 1x60 0x119 1x150 0x200 }
      - { series: hookledger_settlement_syncs_overdue, values: 0x360 1x170 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 150m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 320m
        exp_samples:
          - { labels: '{alertname="HookledgerSettlementSyncStopped"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 500m
        exp_samples:
          - { labels: '{alertname="HookledgerSettlementSyncStopped"}', value: 1 }
  - name: statements may come once a month, and fire a week after that
    interval: 1m
    input_series:
      - { series: hookledger_statement_wait_seconds, values: 2764800x10 3369600x10 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="HookledgerStatementsStopped"}', value: 1 }
