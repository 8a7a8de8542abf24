# Prometheus alert rules for Turnpike. Name this file under `rule_files`, and scrape `/metrics` as the job `turnpike`.
groups:
  - name: turnpike
    rules:
      - alert: TurnpikeDown
        expr: up{job="turnpike"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: TurnpikePoolEmpty
        expr: turnpike_can_serve == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot serve turns."
          description: "`turnpike status` says why, and shows each account's cause."

      - alert: TurnpikeTurnsFailing
        expr: |
          sum by (job) (rate(turnpike_turn_failures_total{blame!="client"}[5m]))
            / sum by (job) (rate(turnpike_turns_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of turns fail through no fault of their clients."
          description: "The dashboard's failed turns show the cause of each attempt."

      - alert: TurnpikeAccountDisabled
        expr: max by (job, account) (turnpike_account_condition{condition=~"disabled|key_refused"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The upstream refuses account {{ $labels.account }}."
          description: "Failover hides this from clients. Run `turnpike check`, then renew the key or the login."

      - alert: TurnpikeAccountUnreachable
        expr: max by (job, account) (turnpike_account_condition{condition="unreachable"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The last connection to the upstream of account {{ $labels.account }} failed."
          description: "Check its baseUrl, its proxy and the network with `turnpike check`."

      - alert: TurnpikeAccountFailing
        expr: |
          sum by (job, account) (rate(turnpike_attempts_total{account!="", reason!~"none|refused"}[10m]))
            / sum by (job, account) (rate(turnpike_attempts_total[10m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts on account {{ $labels.account }} fail."

      - alert: TurnpikeQuotaLow
        expr: avg by (job) (max by (job, account) (turnpike_account_quota_used_ratio)) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "On average, the accounts have used {{ $value | humanizePercentage }} of their tightest limit."

      - alert: TurnpikeSlowFirstOutput
        expr: histogram_quantile(0.95, sum by (job, le) (rate(turnpike_first_output_seconds_bucket[10m]))) > 30
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One turn in twenty waits {{ $value | humanizeDuration }} or more for its first output."

      - alert: TurnpikeInternalErrors
        expr: sum by (job) (increase(turnpike_turn_failures_total{reason="internal"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The gateway or a policy has thrown an error."
          description: "Search the logs for turns whose failure has the reason `internal`."

      # Silent on a gateway where no model has a price, since every turn there is unpriced.
      - alert: TurnpikeUnpricedTurns
        expr: |
          sum by (job) (increase(turnpike_unpriced_turns_total[1h])) > 0
            and sum by (job) (turnpike_cost_total) > 0
        labels: { severity: info }
        annotations:
          summary: "A model without a price is in use, so money budgets do not count it."
          description: "`turnpike usage --by model` names it. Add it to `prices`."
