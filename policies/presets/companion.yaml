# For companion chatbots: everyone is told that it is an AI, and known minors more often.
version: 1
reminders:
  - {kind: ai, at_start: true, every_minutes: 180}
  - {kind: ai, every_minutes: 60, age_groups: [child, teen]}
  - {kind: break, every_minutes: 60, age_groups: [child, teen]}
