# One machine: the guard, its state, the console, and the means to watch it. Every port is published on loopback only.
name: turnguard

services:
  guard:
    build: {context: .., dockerfile: deploy/Dockerfile}
    image: turnguard
    environment:
      TURNGUARD_UPSTREAM: ${TURNGUARD_UPSTREAM:?set it to the base URL of your model}
      TURNGUARD_SECRET: ${TURNGUARD_SECRET:?make one with openssl rand -hex 32, and keep it}
      TURNGUARD_COUNTRY: ${TURNGUARD_COUNTRY:-}
      TURNGUARD_POLICY: ${TURNGUARD_POLICY:-default}
      TURNGUARD_SAFER_MODEL: ${TURNGUARD_SAFER_MODEL:-}
      TURNGUARD_REDIS_URL: redis://redis:6379/0
      TURNGUARD_METRICS_PORT: "9464"
    env_file:
      - {path: .env, required: false}
    ports: ["127.0.0.1:8080:8080"]
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["events:/var/lib/turnguard"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 140s
    restart: unless-stopped
    depends_on: [redis]

  console:
    image: turnguard
    pull_policy: never # the guard's service builds it
    command: [console]
    environment:
      TURNGUARD_SECRET: ${TURNGUARD_SECRET}
      TURNGUARD_CONSOLE_HOST: 0.0.0.0
    env_file:
      - {path: .env, required: false}
    ports: ["127.0.0.1:8081:8081"]
    volumes: ["events:/var/lib/turnguard"]
    healthcheck: {disable: true} # the image's asks for the guard
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on: [guard]

  redis:
    image: redis:7-alpine
    # Risk is health data, and clients resend their history: nothing goes to disk.
    command: [redis-server, --save, "", --maxmemory, 200mb, --maxmemory-policy, volatile-ttl]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/turnguard/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yaml:/etc/turnguard/prometheus.yaml:ro
      - ./monitoring/rules.yaml:/etc/turnguard/rules.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./monitoring/alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/turnguard/dashboard.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/turnguard.yaml:ro
      - ./monitoring/dashboard.json:/etc/turnguard/dashboard.json:ro
    restart: unless-stopped

volumes:
  events:
  prometheus:
  alertmanager:
