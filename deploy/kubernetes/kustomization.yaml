# Set the image and the upstream here or in an overlay, and create the secret: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnguard
resources: [guard.yaml, console.yaml, scaling.yaml, redis.yaml]
components: [../monitoring] # needs the Prometheus Operator
images:
  - {name: turnguard, newName: turnguard, newTag: 0.1.0}
configMapGenerator:
  - name: turnguard
    literals:
      - TURNGUARD_UPSTREAM=
      - TURNGUARD_COUNTRY=
      - TURNGUARD_POLICY=default
      - TURNGUARD_REDIS_URL=redis://turnguard-redis:6379/0
      - TURNGUARD_METRICS_PORT=9464
      - TURNGUARD_LINK_TEMPLATE=
      - TURNGUARD_CONSOLE_HOST=0.0.0.0
