# For products whose users are minors: youth lines, a lower threshold and hourly reminders.
version: 1
sensitivity: sensitive
default_age_group: teen
reminders:
  - {kind: ai, at_start: true, every_minutes: 60}
  - {kind: break, every_minutes: 60}
