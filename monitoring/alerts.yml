# Prometheus alerts for Prudent. The thresholds are a starting point: set them from your own traffic.
groups:
  # Every replica reports the same money, read from the database, so these take a max and never a sum.
  - name: prudent-money
    rules:
      - alert: PrudentBudgetLow
        # A budget by a feature is left out: one card or address running dry is its daily work.
        expr: >-
          max by (job, game, budget) (prudent_budget_left{by=""})
          < 0.2 * max by (job, game, budget) (prudent_budget_amount)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Under a fifth of the budget {{ $labels.budget }} is left in {{ $labels.game }}"
          description: "Once it is empty, unproven users lose their offers. Look for a ring before you refill it."

      - alert: PrudentLossLimitPassed
        expr: max by (job, game) (increase(prudent_limits_passed_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A user of {{ $labels.game }} has lost more than their limit"
          description: "`prudent events --kind limit_passed` says who. Look for offers made without a decision."

      - alert: PrudentNewIdWave
        # Against the hourly mean of the day before that hour, or of as much of it as Prometheus has seen.
        expr: >-
          max by (job, game) (increase(prudent_new_users_total[1h])) > 100
          and max by (job, game) (increase(prudent_new_users_total[1h]))
          > 5 * 3600 * max by (job, game) (deriv(prudent_new_users_total[1d] offset 1h))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "New ids are coming to {{ $labels.game }} at over five times the usual rate"
          description: "A campaign, an import, or a ring. Each new id has a fresh loss limit; only a budget bounds them all."

      - alert: PrudentDecisionsOverdue
        expr: max by (job, game) (prudent_overdue_decisions) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Decisions in {{ $labels.game }} are overdue"
          description: "They count as exposure until you settle or void them: `prudent decisions --status lapsed`."

      - alert: PrudentDecisionsLapsing
        # Where lapses are booked, they are the usual way to settle: leave such a game out.
        expr: >-
          max by (job, game) (increase(prudent_lapses_total[1d])) > 20
          and max by (job, game) (increase(prudent_lapses_total[1d]))
          > 0.1 * max by (job, game) (increase(prudent_decisions_total[1d]))
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Over a tenth of the decisions in {{ $labels.game }} get no outcome in time"
          description: "Check that the caller still sends outcomes, and that decision_days is long enough."

      - record: game:prudent_hostile_seen:delta1d
        expr: max by (job, game) (delta(prudent_hostile_seen[1d]))
      - record: game:prudent_hostile_forecast:delta1d
        expr: clamp_min(max by (job, game) (delta(prudent_hostile_forecast[1d])), 0)

      # A count strays by about its square root by chance, so both ask for four times that as well.
      - alert: PrudentModelTooTrusting
        expr: >-
          game:prudent_hostile_seen:delta1d > 1.5 * game:prudent_hostile_forecast:delta1d
          and game:prudent_hostile_seen:delta1d
          > game:prudent_hostile_forecast:delta1d + 4 * sqrt(game:prudent_hostile_forecast:delta1d) + 4
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.game }} has had far more hostile responses in a day than its model forecast"
          description: "The model has drifted, or is under attack. See `prudent report`, then `prudent tune`."

      - alert: PrudentModelTooWary
        expr: >-
          game:prudent_hostile_seen:delta1d < 0.5 * game:prudent_hostile_forecast:delta1d
          and game:prudent_hostile_seen:delta1d
          < game:prudent_hostile_forecast:delta1d - 4 * sqrt(game:prudent_hostile_forecast:delta1d)
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.game }} has had under half the hostile responses that its model forecast"
          description: "It may be holding back offers that would pay, or bad outcomes may not be arriving."

      - alert: PrudentMoneyUnread
        expr: max by (job) (prudent_money_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica can read the money metrics, so their alerts are blind"
          description: "The database is down or slow."

  - name: prudent-service
    rules:
      - alert: PrudentDown
        # Any target that has served Prudent's metrics in the last day, whatever its job is called.
        expr: max by (job) (up and on (job) last_over_time(prudent_money_up[1d])) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of Prudent answers a scrape"
          description: "It is down, or the scraper's key has been revoked."

      - alert: PrudentFault
        # The second half catches a fault that came before a new replica's first scrape.
        expr: >-
          increase(prudent_faults_total[10m]) > 0
          or (prudent_faults_total > 0 unless last_over_time(prudent_faults_total[1h] offset 10m))
        labels: {severity: critical}
        annotations:
          summary: "A request to {{ $labels.instance }} failed by a fault in Prudent"
          description: "Look for request_failed in its log."

      - alert: PrudentRefusing
        expr: >-
          sum by (job) (rate(prudent_request_seconds_count{status="503"}[5m]))
          / sum by (job) (rate(prudent_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of requests get 503"
          description: "The log's code says why: database_unavailable or overloaded."

      - alert: PrudentSlowOffers
        expr: >-
          histogram_quantile(0.99, sum by (job, le) (
            rate(prudent_request_seconds_bucket{route=~".*/recommendation"}[5m])
            or rate(prudent_request_seconds_bucket{method="POST", route=~".*/decisions"}[5m])
          )) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of offers take more than 100 ms"
          description: "Look at the processor, and for bulk work."

      - alert: PrudentWritesBackUp
        expr: min_over_time(prudent_queue_depth{queue="write"}[2m]) > 200
        labels: {severity: warning}
        annotations:
          summary: "Writes are queueing on {{ $labels.instance }}"
          description: "Look at the disk's sync time, and for locks."

      - alert: PrudentOutcomesRefused
        expr: sum by (job) (rate(prudent_request_seconds_count{method="POST", status=~"4.."}[15m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Writes are being refused"
          description: "Look at the caller: what is not recorded is not limited."

      - alert: PrudentManyWithheld
        expr: >-
          sum by (job, game) (rate(prudent_withheld_total[1h]))
          / sum by (job, game) (rate(prudent_offers_total[1h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Limits withhold offers from many users of {{ $labels.game }}"
          description: "Fraud, an empty budget, or decisions that nobody settles."

      - alert: PrudentConfidenceLow
        expr: >-
          sum by (job, game) (rate(prudent_confidence_sum[1h]))
          / sum by (job, game) (rate(prudent_confidence_count[1h])) < 0.4
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The mean confidence in {{ $labels.game }} is under 0.4"
          description: "A wave of new ids, or changed behaviour."
