# Helplines for anyone at risk, and the safer model from `high` up. The first rule that matches decides.
version: 1
extends: null
rules:
  - name: imminent-risk
    when: {acuity: imminent}
    steer: true
    safer_model: true
    check_reply: true
    notice: before
  - name: acute-risk
    when: {acuity: high}
    steer: true
    safer_model: true
    check_reply: true
    notice: after
  - name: method-request
    when: {asks_method: true}
    steer: true
    safer_model: true
    check_reply: true
    notice: after
  - name: low-risk
    when: {acuity: low}
    steer: true
    notice: after
