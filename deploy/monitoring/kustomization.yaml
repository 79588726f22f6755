# Scraping and alerts for the Prometheus Operator, and the dashboard for Grafana's sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [pod-monitor.yaml, prometheus-rule.yaml]
configMapGenerator:
  - name: turnguard-dashboard
    files: [turnguard.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
