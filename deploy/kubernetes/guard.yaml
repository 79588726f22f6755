apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnguard
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: turnguard}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnguard}
    spec:
      # Service links would set TURNGUARD_PORT to the Service's address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The pause before stopping, then shutdown_grace for replies under way, then the last writes.
      terminationGracePeriodSeconds: 170
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: turnguard}
      containers:
        - name: guard
          image: turnguard
          envFrom:
            - configMapRef: {name: turnguard}
            - secretRef: {name: turnguard}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # One core for the event loop and one for the detector: a lower limit throttles every stream.
            limits: {cpu: "2", memory: 1Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              # Long enough to leave the Service and then be scraped once more, so that the last turns can still page.
              exec: {command: [sleep, "25"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: turnguard
spec:
  selector: {app.kubernetes.io/name: turnguard}
  ports:
    - {name: http, port: 8080, targetPort: http}
