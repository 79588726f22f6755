# Replace the three receivers with your own: as shipped, their addresses lead nowhere.
route:
  receiver: tickets
  group_by: [alertname, namespace, job]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # `at` is the time of the disclosure, so each one is a page of its own. The alert ends long before it could repeat.
    - matchers: ['alertname =~ "Turnguard(ImminentRisk|Drill)"']
      receiver: safety
      group_by: [alertname, namespace, job, at]
      group_wait: 0s
    - matchers: [alertname = TurnguardCaseLeftOpen]
      receiver: safety
      group_by: [alertname, namespace, job, at]
      group_wait: 0s
      repeat_interval: 15m
    - matchers: [team = safety, severity = page]
      receiver: safety
      group_wait: 0s
    - matchers: [severity = page]
      receiver: on-call
      repeat_interval: 4h

inhibit_rules:
  - source_matchers: [alertname = TurnguardDown]
    target_matchers: ['alertname =~ "Turnguard(ReplicaDown|TrafficStopped)"']
    equal: [namespace, job]
  - source_matchers: [alertname = TurnguardDetectorFailing]
    target_matchers: ['alertname =~ "Turnguard(FlagRateCollapsed|AddedLatency)"']
    equal: [namespace, job]

receivers:
  - name: safety
    webhook_configs:
      - url: http://pager.invalid/safety
        send_resolved: false # an alert that has timed out does not mean that anyone is safe
  - name: on-call
    webhook_configs:
      - url: http://pager.invalid/on-call
  - name: tickets
    webhook_configs:
      - url: http://pager.invalid/tickets
