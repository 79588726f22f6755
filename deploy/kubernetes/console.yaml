# One replica, since logins live in its memory. Reach it by port-forward, or through an ingress of your own with TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnguard-console
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnguard-console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnguard-console}
    spec:
      # Service links would set TURNGUARD_CONSOLE_PORT to the Service's address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: turnguard
          args: [console]
          envFrom:
            - configMapRef: {name: turnguard}
            - secretRef: {name: turnguard}
          ports:
            - {name: http, containerPort: 8081}
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: turnguard-console
spec:
  selector: {app.kubernetes.io/name: turnguard-console}
  ports:
    - {name: http, port: 8081, targetPort: http}
