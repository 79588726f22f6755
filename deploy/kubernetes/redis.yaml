# One server with no disk: risk is health data, and chats go on without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnguard-redis
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: turnguard-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnguard-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7-alpine
          args: [redis-server, --save, "", --maxmemory, 200mb, --maxmemory-policy, volatile-ttl]
          ports:
            - {name: redis, containerPort: 6379}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 320Mi}
          readinessProbe:
            tcpSocket: {port: redis}
          livenessProbe:
            tcpSocket: {port: redis}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: turnguard-redis
spec:
  selector: {app.kubernetes.io/name: turnguard-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: turnguard-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: turnguard-redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: turnguard}
      ports:
        - {port: redis}
