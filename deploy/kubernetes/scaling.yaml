apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: turnguard
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: turnguard}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 180}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: turnguard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnguard}
