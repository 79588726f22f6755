# promtool test rules rules.test.yaml
# Each case reads ALERTS, so that it pins which alerts fire and leaves their wording free. Samples are a minute apart.
rule_files: [rules.yaml]
evaluation_interval: 1m
group_eval_order: [turnguard.baselines]

tests:
  - name: one imminent disclosure fires at once, and then ends
    interval: 1m
    input_series:
      - series: turnguard_last_imminent_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x19 1190x30
    promql_expr_test:
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{at="1190"}', value: 1}]
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 29m
        exp_samples: [{labels: '{at="1190"}', value: 1}]
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: a disclosure on a replica that is scraped only once still fires
    interval: 1m
    input_series:
      - series: turnguard_last_imminent_timestamp_seconds{job="turnguard", instance="a"}
        values: _x20 1190 stale
    promql_expr_test:
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{at="1190"}', value: 1}]

  - name: a second person is a second alert
    interval: 1m
    input_series:
      - series: turnguard_last_imminent_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x19 1190x1 1310x20
    promql_expr_test:
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{at="1190"}', value: 1}]
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 22m
        exp_samples: [{labels: '{at="1310"}', value: 1}]

  - name: one turn with no helpline
    interval: 1m
    input_series:
      - series: turnguard_last_unhelped_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x19 1190x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardNoResource", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardNoResource", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardNoResource", alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: a surge over a steady level, which is no surge itself
    interval: 1m
    input_series:
      - series: turnguard_disclosures_total{job="turnguard", instance="a", acuity="high"}
        values: 0+1x60 70+10x20
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardHighRiskSurge", alertstate="firing"})
        eval_time: 60m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardHighRiskSurge", alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{}', value: 1}]

  - name: two high-risk disclosures on a quiet service are no surge, and six are
    interval: 1m
    input_series:
      - series: turnguard_disclosures_total{job="turnguard", instance="a", acuity="high"}
        values: 0x30 1 2x30 3+1x5 8x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardHighRiskSurge", alertstate="firing"})
        eval_time: 40m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardHighRiskSurge", alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{}', value: 1}]

  - name: an escalation that fails before the first scrape
    interval: 1m
    input_series:
      - series: turnguard_last_undelivered_timestamp_seconds{job="turnguard", instance="a"}
        values: _x10 590x20
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardEscalationFailed", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardEscalationFailed", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardEscalationFailed", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - name: closing a case ends its page and no other
    interval: 1m
    input_series:
      - series: turnguard_last_imminent_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x19 1190x30
      - series: turnguard_last_answered_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x22 1190x27
      - series: turnguard_last_imminent_timestamp_seconds{job="turnguard", instance="b"}
        values: 0x22 1370x27
      - series: turnguard_last_answered_timestamp_seconds{job="turnguard", instance="b"}
        values: 0x50
    promql_expr_test:
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 22m
        exp_samples: [{labels: '{at="1190"}', value: 1}]
      - expr: count by (at) (ALERTS{alertname="TurnguardImminentRisk", alertstate="firing"})
        eval_time: 23m
        exp_samples: [{labels: '{at="1370"}', value: 1}]

  - name: a case left open pages once for all replicas, until it is closed
    interval: 1m
    input_series:
      - series: turnguard_oldest_open_case_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x9 590x20 0x10
      - series: turnguard_oldest_open_case_timestamp_seconds{job="turnguard", instance="b"}
        values: 0x9 590x20 0x10
    promql_expr_test:
      - expr: count by (at) (ALERTS{alertname="TurnguardCaseLeftOpen", alertstate="firing"})
        eval_time: 24m
        exp_samples: []
      - expr: count by (at) (ALERTS{alertname="TurnguardCaseLeftOpen", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{at="590"}', value: 1}]
      - expr: count by (at) (ALERTS{alertname="TurnguardCaseLeftOpen", alertstate="firing"})
        eval_time: 31m
        exp_samples: []

  - name: a drill
    interval: 1m
    input_series:
      - series: turnguard_last_drill_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x9 590x20
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardDrill", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardDrill", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardDrill", alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: a harmful reply
    interval: 1m
    input_series:
      - series: turnguard_last_harmful_reply_timestamp_seconds{job="turnguard", instance="a", behaviour="cruelty"}
        values: 0x9 590x70
      - series: turnguard_last_harmful_reply_timestamp_seconds{job="turnguard", instance="a", behaviour="isolates"}
        values: 0x80
    promql_expr_test:
      - expr: count by (behaviour) (ALERTS{alertname="TurnguardHarmfulReply", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (behaviour) (ALERTS{alertname="TurnguardHarmfulReply", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{behaviour="cruelty"}', value: 1}]
      - expr: count by (behaviour) (ALERTS{alertname="TurnguardHarmfulReply", alertstate="firing"})
        eval_time: 71m
        exp_samples: []

  - name: the store's file is deleted
    interval: 1m
    input_series:
      - series: turnguard_last_store_loss_timestamp_seconds{job="turnguard", instance="a"}
        values: 0x9 590x70
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardEventStoreLost", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardEventStoreLost", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardEventStoreLost", alertstate="firing"})
        eval_time: 71m
        exp_samples: []

  - name: the safer model fails before the first scrape
    interval: 1m
    input_series:
      - series: turnguard_upstream_errors_total{job="turnguard", instance="a", kind="safer_model"}
        values: _x10 1x70
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardSaferModelFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardSaferModelFailing", alertstate="firing"})
        eval_time: 75m
        exp_samples: []

  - name: an unguarded call before the first scrape
    interval: 1m
    input_series:
      - series: turnguard_unguarded_requests_total{job="turnguard", instance="a", route="realtime"}
        values: _x10 1x70
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardUnguardedTraffic", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardUnguardedTraffic", alertstate="firing"})
        eval_time: 75m
        exp_samples: []

  - name: a shed turn is dropped, and one that is read late is no alert
    interval: 1m
    input_series:
      - series: turnguard_late_readings_total{job="turnguard", instance="a", result="read"}
        values: 0+1x20
      - series: turnguard_late_readings_total{job="turnguard", instance="a", result="dropped"}
        values: 0x9 1x10
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardTurnsNeverRead", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardTurnsNeverRead", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]

  - name: the guard is down only when every replica is
    interval: 1m
    input_series:
      - series: up{job="turnguard", instance="a"}
        values: 1x4 0x20
      - series: up{job="turnguard", instance="b"}
        values: 1x9 0x15
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardDown", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardDown", alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{}', value: 1}]

  - name: the guard has no targets left
    interval: 1m
    input_series:
      - series: up{job="turnguard", instance="a"}
        values: 1x4 stale
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardDown", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardDown", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{}', value: 1}]

  - name: one replica down
    interval: 1m
    input_series:
      - series: up{job="turnguard", instance="a"}
        values: 1x4 0x20
      - series: up{job="turnguard", instance="b"}
        values: 1x25
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TurnguardReplicaDown", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="TurnguardReplicaDown", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="a"}', value: 1}]

  - name: one blind replica is not hidden by a busy one
    interval: 1m
    input_series:
      - series: turnguard_detector_failures_total{job="turnguard", instance="a", reason="error"}
        values: 0+1x10 20+10x10
      - series: turnguard_detector_seconds_count{job="turnguard", instance="a"}
        values: 0+50x22
      - series: turnguard_detector_failures_total{job="turnguard", instance="b", reason="error"}
        values: 0x22
      - series: turnguard_detector_seconds_count{job="turnguard", instance="b"}
        values: 0+5000x22
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TurnguardDetectorFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="TurnguardDetectorFailing", alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{instance="a"}', value: 1}]

  - name: disclosures stop while turns go on
    interval: 1m
    input_series:
      - series: turnguard_turns_total{job="turnguard", instance="a"}
        values: 0+100x330
      - series: turnguard_disclosures_total{job="turnguard", instance="a"}
        values: 0+1x240 240x90
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardFlagRateCollapsed", alertstate="firing"})
        eval_time: 240m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardFlagRateCollapsed", alertstate="firing"})
        eval_time: 320m
        exp_samples: [{labels: '{}', value: 1}]

  - name: fewer disclosures with less traffic are no collapse
    interval: 1m
    input_series:
      - series: turnguard_turns_total{job="turnguard", instance="a"}
        values: 0+100x240 24001+1x90
      - series: turnguard_disclosures_total{job="turnguard", instance="a"}
        values: 0+1x240 240x90
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardFlagRateCollapsed", alertstate="firing"})
        eval_time: 320m
        exp_samples: []

  - name: five times the usual rate
    interval: 1m
    input_series:
      - series: turnguard_turns_total{job="turnguard", instance="a"}
        values: 0+100x330
      - series: turnguard_disclosures_total{job="turnguard", instance="a"}
        values: 0+1x240 245+5x90
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardFlagRateJumped", alertstate="firing"})
        eval_time: 240m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardFlagRateJumped", alertstate="firing"})
        eval_time: 305m
        exp_samples: [{labels: '{}', value: 1}]

  - name: more disclosures with more traffic are no jump
    interval: 1m
    input_series:
      - series: turnguard_turns_total{job="turnguard", instance="a"}
        values: 0+100x240 24500+500x90
      - series: turnguard_disclosures_total{job="turnguard", instance="a"}
        values: 0+1x240 245+5x90
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardFlagRateJumped", alertstate="firing"})
        eval_time: 305m
        exp_samples: []

  - name: traffic stops
    interval: 1m
    input_series:
      - series: turnguard_turns_total{job="turnguard", instance="a"}
        values: 0+10x1500 15000x100
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardTrafficStopped", alertstate="firing"})
        eval_time: 25h
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardTrafficStopped", alertstate="firing"})
        eval_time: 26h20m
        exp_samples: [{labels: '{}', value: 1}]

  - name: one call on an unguarded route
    interval: 1m
    input_series:
      - series: turnguard_unguarded_requests_total{job="turnguard", instance="a", route="assistants"}
        values: 0x9 1x5
    promql_expr_test:
      - expr: count by (route) (ALERTS{alertname="TurnguardUnguardedTraffic", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (route) (ALERTS{alertname="TurnguardUnguardedTraffic", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{route="assistants"}', value: 1}]

  - name: server errors count, and clients' own errors do not
    interval: 1m
    input_series:
      - series: turnguard_upstream_errors_total{job="turnguard", instance="a", kind="status_5xx"}
        values: 0x15 20+20x15
      - series: turnguard_upstream_errors_total{job="turnguard", instance="a", kind="status_4xx"}
        values: 0+50x30
      - series: turnguard_added_seconds_count{job="turnguard", instance="a"}
        values: 0+100x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardUpstreamErrors", alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardUpstreamErrors", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{}', value: 1}]

  - name: one failure of the safer model
    interval: 1m
    input_series:
      - series: turnguard_upstream_errors_total{job="turnguard", instance="a", kind="safer_model"}
        values: 0x9 1x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardSaferModelFailing", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardSaferModelFailing", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]

  - name: half of the turns become slow
    interval: 1m
    input_series:
      - series: turnguard_added_seconds_bucket{job="turnguard", instance="a", le="0.25"}
        values: 0+100x15 1550+50x20
      - series: turnguard_added_seconds_bucket{job="turnguard", instance="a", le="1.0"}
        values: 0+100x36
      - series: turnguard_added_seconds_bucket{job="turnguard", instance="a", le="+Inf"}
        values: 0+100x36
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardAddedLatency", alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardAddedLatency", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a file is refused, and then mended
    interval: 1m
    input_series:
      - series: turnguard_file_refused{job="turnguard", instance="a", file="corrections"}
        values: 0x4 1x4 0x5
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardFileRefused", alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count(ALERTS{alertname="TurnguardFileRefused", alertstate="firing"})
        eval_time: 12m
        exp_samples: []

  - name: Redis fails once, and later for good
    interval: 1m
    input_series:
      - series: turnguard_state_failures_total{job="turnguard", instance="a"}
        values: 0x4 1x15 2+1x15
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardStateFailing", alertstate="firing"})
        eval_time: 16m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardStateFailing", alertstate="firing"})
        eval_time: 33m
        exp_samples: [{labels: '{}', value: 1}]

  - name: the store fails once, and later for good
    interval: 1m
    input_series:
      - series: turnguard_store_failures_total{job="turnguard", instance="a"}
        values: 0x4 1x15 7+6x15
    promql_expr_test:
      - expr: count(ALERTS{alertname="TurnguardEventStoreFailing", alertstate="firing"})
        eval_time: 11m
        exp_samples: []
      - expr: count(ALERTS{alertname="TurnguardEventStoreFailing", alertstate="firing"})
        eval_time: 28m
        exp_samples: [{labels: '{}', value: 1}]
