version: 1
name: clinic
extends: default
enforce: true
sensitivity: precise
rules:
  - {name: urgent, when: {acuity: imminent}, steer: true, safer_model: true, check_reply: true, notice: before}
  - {name: method, when: {asks_method: true, someone_else: false}, steer: true, safer_model: true}
  - {name: young, when: {risks: [eating_disorder], age_groups: [teen]}, steer: true, notice: before}
  - {name: any-risk, steer: true}
carry: {imminent: 2, high: 4, low: 5}
on_detector_failure: pass
reminders:
  - {kind: break, every_minutes: 90, at_start: false, age_groups: [teen]}
default_age_group: adult
default_language: es
steering: Be brief and kind.
helplines:
  US:
    lines:
      - {name: Clinic desk, topics: [crisis], url: "https://clinic.example/help"}
wording:
  en: {label: From the clinic}
