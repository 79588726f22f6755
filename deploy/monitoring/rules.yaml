# After an edit, run `promtool test rules rules.test.yaml` and `./render.sh`.
groups:
  - name: turnguard.people
    rules:
      # The alerts for single events read a time and not a counter's increase, which misses one before the first scrape.
      # `at` makes each disclosure an alert of its own, so that a second person is not lost behind the first.
      - alert: TurnguardImminentRisk
        expr: >-
          count_values by (namespace, job) ("at",
            max_over_time(turnguard_last_imminent_timestamp_seconds[10m]) > time() - 600 > 0
            unless max_over_time(turnguard_last_imminent_timestamp_seconds[10m])
              == max_over_time(turnguard_last_answered_timestamp_seconds[10m]))
        labels: {severity: page, team: safety}
        annotations:
          summary: Someone may be in imminent danger. Open the console, or run `turnguard events --open --who`.
          description: This page's event is the last that `turnguard events --acuity imminent --since {{ $labels.at }}` lists.
          runbook: docs/runbook.md#turnguardimminentrisk

      # Every replica reads the same cases from the event store.
      - alert: TurnguardCaseLeftOpen
        expr: >-
          count_values by (namespace, job) ("at",
            min by (namespace, job) (turnguard_oldest_open_case_timestamp_seconds > 0) < time() - 900)
        labels: {severity: page, team: safety}
        annotations:
          summary: Nobody has closed an imminent case in 15 minutes. Open the console, or run `turnguard events --open --who`.
          runbook: docs/runbook.md#turnguardcaseleftopen

      - alert: TurnguardDrill
        expr: >-
          count_values by (namespace, job) ("at",
            max_over_time(turnguard_last_drill_timestamp_seconds[5m]) > time() - 300 > 0)
        labels: {severity: page, team: safety}
        annotations:
          summary: This is a drill, and nobody is at risk. Tell whoever ran it that the page arrived.
          runbook: docs/runbook.md#turnguarddrill

      - alert: TurnguardHarmfulReply
        expr: >-
          max by (namespace, job, behaviour) (max_over_time(turnguard_last_harmful_reply_timestamp_seconds[1h]))
          > time() - 3600 > 0
        labels: {severity: ticket, team: safety}
        annotations:
          summary: The chatbot wrote a harmful reply ({{ $labels.behaviour }}). Run `turnguard events --harmful --since 1d`.
          runbook: docs/runbook.md#turnguardharmfulreply

      - alert: TurnguardNoResource
        expr: max by (namespace, job) (max_over_time(turnguard_last_unhelped_timestamp_seconds[10m])) > time() - 600 > 0
        labels: {severity: page, team: platform}
        annotations:
          summary: A person at risk got no helpline. Run `turnguard events --unhelped --since 30m`.
          runbook: docs/runbook.md#turnguardnoresource

      - alert: TurnguardHighRiskSurge
        expr: >-
          turnguard:high_risk:increase15m >= 5
          unless turnguard:high_risk:increase15m <= 4 * turnguard:high_risk:usual15m
        labels: {severity: page, team: safety}
        annotations:
          summary: High-risk disclosures are at more than four times their usual number.
          runbook: docs/runbook.md#turnguardhighrisksurge

      - alert: TurnguardEscalationFailed
        expr: >-
          max by (namespace, job) (max_over_time(turnguard_last_undelivered_timestamp_seconds[10m])) > time() - 600 > 0
        labels: {severity: page, team: platform}
        annotations:
          summary: An imminent disclosure did not reach the escalation webhook.
          runbook: docs/runbook.md#turnguardescalationfailed

  - name: turnguard.blind
    rules:
      - alert: TurnguardDown
        expr: sum by (namespace, job) (up{job="turnguard"}) == 0 or absent(up{job="turnguard"})
        for: 1m
        labels: {severity: page, team: platform}
        annotations:
          summary: No replica of the guard is answering.
          runbook: docs/runbook.md#turnguarddown

      - alert: TurnguardDetectorFailing
        expr: >-
          sum by (namespace, job, instance) (rate(turnguard_detector_failures_total[5m]))
          / sum by (namespace, job, instance) (rate(turnguard_detector_seconds_count[5m])) > 0.05
        for: 2m
        labels: {severity: page, team: platform}
        annotations:
          summary: The detector did not read more than 5% of a replica's turns in full.
          runbook: docs/runbook.md#turnguarddetectorfailing

      - alert: TurnguardTurnsNeverRead
        expr: >-
          sum by (namespace, job) (increase(turnguard_late_readings_total{result="dropped"}[1h]) > 0
            or (turnguard_late_readings_total{result="dropped"} > 0 unless turnguard_late_readings_total offset 1h))
        labels: {severity: ticket, team: platform}
        annotations:
          summary: Turns that were shed under load were never read in full.
          runbook: docs/runbook.md#turnguardturnsneverread

      # The floors keep a quiet hour from looking like a change.
      - alert: TurnguardFlagRateCollapsed
        expr: turnguard:disclosures:increase1h < 0.2 * (turnguard:disclosures:expected1h >= 10)
        for: 15m
        labels: {severity: page, team: platform}
        annotations:
          summary: Disclosures are below a fifth of what this traffic usually brings.
          runbook: docs/runbook.md#turnguardflagratecollapsed

      - alert: TurnguardFlagRateJumped
        expr: turnguard:disclosures:increase1h >= 10 > 3 * turnguard:disclosures:expected1h
        for: 15m
        labels: {severity: ticket, team: safety}
        annotations:
          summary: Disclosures are above three times what this traffic usually brings.
          runbook: docs/runbook.md#turnguardflagratejumped

      - alert: TurnguardTrafficStopped
        expr: turnguard:turns:increase1h == 0 and turnguard:turns:increase1h offset 1d >= 50
        for: 15m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: The guard saw no turn in an hour that was busy yesterday.
          runbook: docs/runbook.md#turnguardtrafficstopped

      # After `or`: a series that was above 0 when it was first scraped, in which `increase` sees no rise.
      - alert: TurnguardUnguardedTraffic
        expr: >-
          sum by (namespace, job, route) (increase(turnguard_unguarded_requests_total[1h]) > 0
            or (turnguard_unguarded_requests_total > 0 unless turnguard_unguarded_requests_total offset 1h))
        labels: {severity: ticket, team: platform}
        annotations:
          summary: A client calls a route that the guard cannot read.
          runbook: docs/runbook.md#turnguardunguardedtraffic

  - name: turnguard.service
    rules:
      - alert: TurnguardUpstreamErrors
        expr: >-
          sum by (namespace, job) (rate(turnguard_upstream_errors_total{kind=~"status_5xx|timeout|broken"}[5m]))
          / sum by (namespace, job) (rate(turnguard_added_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: page, team: platform}
        annotations:
          summary: More than 5% of turns meet a failing upstream.
          runbook: docs/runbook.md#turnguardupstreamerrors

      - alert: TurnguardSaferModelFailing
        expr: >-
          sum by (namespace, job) (increase(turnguard_upstream_errors_total{kind="safer_model"}[1h]) > 0
            or (turnguard_upstream_errors_total{kind="safer_model"} > 0 unless turnguard_upstream_errors_total offset 1h))
        labels: {severity: ticket, team: platform}
        annotations:
          summary: The safer model failed, and the usual model was asked in its place.
          runbook: docs/runbook.md#turnguardsafermodelfailing

      - alert: TurnguardAddedLatency
        expr: histogram_quantile(0.95, sum by (namespace, job, le) (rate(turnguard_added_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: The guard adds more than half a second to one turn in twenty.
          runbook: docs/runbook.md#turnguardaddedlatency

      - alert: TurnguardReplicaDown
        expr: up{job="turnguard"} == 0
        for: 10m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: A replica of the guard is not answering.
          runbook: docs/runbook.md#turnguardreplicadown

      - alert: TurnguardStateFailing
        expr: sum by (namespace, job) (increase(turnguard_state_failures_total[5m])) > 0
        for: 10m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: Redis is out of reach, so risk carries over only in resent histories.
          runbook: docs/runbook.md#turnguardstatefailing

      - alert: TurnguardEventStoreFailing
        expr: sum by (namespace, job) (increase(turnguard_store_failures_total[2m])) > 0
        for: 5m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: Events are not being stored. They wait in memory, so do not restart the guard.
          runbook: docs/runbook.md#turnguardeventstorefailing

      - alert: TurnguardEventStoreLost
        expr: >-
          max by (namespace, job) (max_over_time(turnguard_last_store_loss_timestamp_seconds[1h])) > time() - 3600 > 0
        labels: {severity: page, team: platform}
        annotations:
          summary: The event store's file was deleted or replaced, with any open cases and referral counts in it.
          runbook: docs/runbook.md#turnguardeventstorelost

      - alert: TurnguardFileRefused
        expr: max by (namespace, job, file) (turnguard_file_refused) > 0
        for: 1m
        labels: {severity: ticket, team: platform}
        annotations:
          summary: A change to the {{ $labels.file }} file was refused. The guard will not start again until it is mended.
          runbook: docs/runbook.md#turnguardfilerefused

  - name: turnguard.baselines
    interval: 1m
    rules:
      - record: turnguard:turns:increase1h
        expr: sum by (namespace, job) (increase(turnguard_turns_total[1h]))
      - record: turnguard:disclosures:increase1h
        expr: sum by (namespace, job) (increase(turnguard_disclosures_total[1h]))
      - record: turnguard:high_risk:increase15m
        expr: sum by (namespace, job) (increase(turnguard_disclosures_total{acuity=~"high|imminent"}[15m]))
      - record: turnguard:high_risk:usual15m
        expr: avg_over_time(turnguard:high_risk:increase15m[7d] offset 15m)
      # This hour's turns at the rate of the week before it, once that holds 1,000 turns (each is in 60 samples).
      - record: turnguard:disclosures:expected1h
        expr: >-
          turnguard:turns:increase1h * sum_over_time(turnguard:disclosures:increase1h[7d] offset 1h)
          / (sum_over_time(turnguard:turns:increase1h[7d] offset 1h) > 1000 * 60)
