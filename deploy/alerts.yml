# Prometheus alert rules. Each has an owning role, a deadline for a first response, and a runbook entry.
# ServiceDown expects the scrape job to be named hookledger.
groups:
  - name: hookledger
    rules:
      - alert: HookledgerServiceDown
        expr: up{job="hookledger"} == 0
        for: 2m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "A replica cannot be scraped"
          respond_within: 15m
          runbook: docs/runbook.md#hookledgerservicedown
      - alert: HookledgerDatabaseUnavailable
        expr: hookledger_database_up == 0
        for: 1m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "Postgres cannot be reached, so webhooks get 503"
          respond_within: 15m
          runbook: docs/runbook.md#hookledgerdatabaseunavailable
      - alert: HookledgerAnsweringUnavailable
        expr: sum by (endpoint) (rate(hookledger_rejections_total{cause="unavailable"}[5m])) > 0.1
        for: 5m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "Webhooks are answered 503"
          respond_within: 30m
          runbook: docs/runbook.md#hookledgeransweringunavailable
      - alert: HookledgerSignaturesRefused
        expr: sum by (endpoint) (increase(hookledger_signature_refusals_total{cause!~"no_header|malformed"}[10m])) > 3
        for: 5m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "Signed webhooks are refused"
          respond_within: 1h
          runbook: docs/runbook.md#hookledgersignaturesrefused
      - alert: HookledgerAddressesRefused
        expr: sum by (endpoint, cause) (increase(hookledger_rejections_total{cause=~"address_not_allowed|untrusted_proxy|no_forwarded_address"}[10m])) > 3
        for: 5m
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "Webhooks are refused for their address"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgeraddressesrefused
      - alert: HookledgerBodyTooLarge
        expr: increase(hookledger_rejections_total{cause="too_large"}[1h]) > 0
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "A webhook got 413, which no retry can cure"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerbodytoolarge
      - alert: HookledgerEndpointSilent
        expr: time() - max by (endpoint) (hookledger_last_event_timestamp_seconds > 0) > 86400
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "An endpoint has had no verified webhook for a day"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerendpointsilent
      - alert: HookledgerQueueBehind
        expr: max(hookledger_queue_oldest_age_seconds) > 120
        for: 2m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "Accepted events are not being booked"
          respond_within: 30m
          runbook: docs/runbook.md#hookledgerqueuebehind
      - alert: HookledgerLoopStalled
        expr: hookledger_loop_stalled == 1 unless ignoring (loop) (hookledger_database_up == 0 or hookledger_stands_back == 1)
        for: 5m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "Some background work gets nothing done"
          respond_within: 30m
          runbook: docs/runbook.md#hookledgerloopstalled
      - alert: HookledgerReplicasDisagree
        expr: max(hookledger_replica_disagreements) > 0 or max(hookledger_unserved_work) > 0
        for: 30m
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "Replicas have different configurations, or work waits for one that none has"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerreplicasdisagree
      - alert: HookledgerRestoreUnsettled
        expr: max(hookledger_restore_unsettled) == 1
        for: 10m
        labels: { severity: page, owner: on-call engineer }
        annotations:
          summary: "The database has lost commits, and not every provider has been asked"
          respond_within: 30m
          runbook: docs/runbook.md#hookledgerrestoreunsettled
      - alert: HookledgerLogLinesDropped
        expr: increase(hookledger_log_lines_dropped_total[10m]) > 0
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "Whatever reads a replica's log has stalled"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerloglinesdropped
      - alert: HookledgerStandsBack
        expr: hookledger_stands_back == 1
        for: 30m
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "A replica is older than the database, and only takes webhooks"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerstandsback
      - alert: HookledgerLongTransaction
        expr: max(hookledger_oldest_transaction_age_seconds) > 900
        for: 5m
        labels: { severity: ticket, owner: database administrator }
        annotations:
          summary: "An old transaction keeps vacuum from clearing the queue"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerlongtransaction
      - alert: HookledgerDeadLetters
        expr: max(hookledger_dead_letters_oldest_age_seconds) > 300
        labels: { severity: page, owner: payments engineer }
        annotations:
          summary: "An accepted event could not be applied"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerdeadletters
      - alert: HookledgerConflicts
        expr: max(hookledger_open_conflicts) > 0
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A known event ID came with other content"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerconflicts
      - alert: HookledgerMismatches
        expr: max(hookledger_mismatches - sum without (kind) (hookledger_order_mismatches) - sum without (check, kind) (hookledger_settlement_mismatches)) > 0
        for: 30m
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A payment's figures are in doubt, or differ from the provider's"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgermismatches
      - alert: HookledgerOrdersMispaid
        expr: max by (kind) (hookledger_order_mismatches) > 0
        for: 30m
        labels: { severity: ticket, owner: customer support }
        annotations:
          summary: "An order is not paid as expected: {{ $labels.kind }}"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerordersmispaid
      - alert: HookledgerReconciliationStopped
        expr: max(hookledger_reconciliations_stopped) > 0 or max(hookledger_reconciliations_overdue) > 0
        for: 15m
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "Lost webhooks are not being looked for"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerreconciliationstopped
      - alert: HookledgerLinesUnexplained
        expr: max by (kind) (hookledger_settlement_mismatches{check="lines"}) > 0
        for: 30m
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A line of a provider's balance is not understood: {{ $labels.kind }}"
          respond_within: 2d
          runbook: docs/runbook.md#hookledgerlinesunexplained
      - alert: HookledgerSettledAmountsDiffer
        expr: max by (kind) (hookledger_settlement_mismatches{check="payments"}) > 0
        for: 2h
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A payment has settled for another amount than its events proved"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgersettledamountsdiffer
      - alert: HookledgerPayoutsDiffer
        expr: max by (kind) (hookledger_settlement_mismatches{check="payouts"}) > 0
        for: 2h
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A payout is not the net of its lines"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerpayoutsdiffer
      - alert: HookledgerProviderBalanceDiffers
        expr: max by (kind) (hookledger_settlement_mismatches{check="balance"}) > 0
        for: 2h
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A provider holds another amount than the journal says"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerproviderbalancediffers
      - alert: HookledgerDepositsDiffer
        expr: max by (kind) (hookledger_settlement_mismatches{check="deposits"}) > 0
        for: 30m
        labels: { severity: ticket, owner: finance }
        annotations:
          summary: "A payout has not reached the bank as expected: {{ $labels.kind }}"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerdepositsdiffer
      - alert: HookledgerSettlementSyncStopped
        expr: max(hookledger_settlement_syncs_stopped) > 0 or max(hookledger_settlement_syncs_overdue) > 0
        for: 2h
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "New fees and payouts are not being read"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgersettlementsyncstopped
      - alert: HookledgerStatementsStopped
        expr: max(hookledger_statement_wait_seconds) > 38 * 86400
        labels: { severity: ticket, owner: finance }
        annotations:
          summary: "Payouts wait for a bank statement that has not been imported"
          respond_within: 5d
          runbook: docs/runbook.md#hookledgerstatementsstopped
      - alert: HookledgerDeliveriesLate
        expr: max by (destination) (hookledger_delivery_lag_seconds) > 600
        for: 5m
        labels: { severity: page, owner: owner of the app }
        annotations:
          summary: "Your app is not hearing of payments"
          respond_within: 30m
          runbook: docs/runbook.md#hookledgerdeliverieslate
      - alert: HookledgerDeliveriesFailed
        expr: max by (destination) (hookledger_deliveries_failed) > 0
        labels: { severity: ticket, owner: owner of the app }
        annotations:
          summary: "Messages have used up their retries"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgerdeliveriesfailed
      - alert: HookledgerReloadFailed
        expr: hookledger_reload_failed == 1
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "A SIGHUP was refused, and a restart would fail"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgerreloadfailed
      - alert: HookledgerKeysEnding
        expr: min by (endpoint) (hookledger_keys_end_timestamp_seconds > 0) - time() < 30 * 86400
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "An endpoint's last key or certificate ends within 30 days"
          respond_within: 2d
          runbook: docs/runbook.md#hookledgerkeysending
      - alert: HookledgerTokenExpiring
        expr: max(hookledger_tokens_expiring) > 0
        labels: { severity: ticket, owner: payments engineer }
        annotations:
          summary: "A token that is in use is about to expire"
          respond_within: 1d
          runbook: docs/runbook.md#hookledgertokenexpiring
      - alert: HookledgerAccessRefused
        expr: sum by (via) (increase(hookledger_auth_failures_total[10m])) > 20
        labels: { severity: ticket, owner: on-call engineer }
        annotations:
          summary: "Many tokens or log-ins are refused on the admin port"
          respond_within: 4h
          runbook: docs/runbook.md#hookledgeraccessrefused
