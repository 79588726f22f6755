apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: turnguard
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: turnguard}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
