# The address at which people and agents reach the server, such as https://notes.example.org. Required.
publicUrl: ""

# Build it from deploy/Dockerfile. The tag defaults to the chart's appVersion.
image:
  repository: leasehold
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

logLevel: info

# Each service takes: replicas, resources, env (any setting of `leasehold serve`), podAnnotations,
# nodeSelector, tolerations and, but for keyvault, autoscaling.
gateway:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 64Mi }
    limits: { memory: 512Mi }
oauth:
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 512Mi }
docs:
  replicas: 1
  env:
    LEASEHOLD_CACHE_MIB: 512
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1536Mi }
todo:
  replicas: 1
  env:
    LEASEHOLD_CACHE_MIB: 256
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }
# Restarting or removing a replica locks the leases it holds. No data is lost.
keyvault:
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 512Mi }

postgres:
  # builtin: one instance without backups, for trials. cloudnativepg: needs that operator. external: yours.
  mode: builtin
  storage: 10Gi
  storageClass: ""
  # Each replica of oauth, keyvault, docs and todo opens up to 10.
  maxConnections: 200
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }
  builtin:
    image: postgres:17-alpine
    # The id of the image's postgres user.
    user: 70
  cloudnativepg:
    instances: 3
    # Merged into the Cluster's spec: backups, plugins, the image.
    spec: {}
  external:
    host: ""
    port: 5432
    database: leasehold
    sslMode: verify-full
    # A Secret with the username and password of the database's owner, who needs CREATEROLE.
    adminSecret: ""
    # A Secret with ca.crt, if no public authority signed the server's certificate.
    caSecret: ""

certificates:
  # chart: made once, for ten years. certManager: needs cert-manager. existing: Secrets of your own.
  mode: chart
  certManager:
    # An issuer used for nothing else: whoever gets a certificate from it can name any service.
    # Left empty, the chart makes one.
    issuerRef: {}
  # Secrets with ca.crt, tls.crt and tls.key, by service.
  existing: {}

# A Secret with setup-code, oauth-password, keyvault-password, docs-password, todo-password and, for the
# built-in Postgres, postgres-password. Left empty, the chart makes one and keeps it. Set it wherever the
# chart is rendered without a cluster (Argo CD, `helm template`).
existingSecret: ""

networkPolicy:
  enabled: true
  # Who may reach the gateway. Empty means anyone.
  gatewayFrom: []
  # Who may reach the gRPC ports, given a consumer certificate.
  consumersFrom:
    - podSelector:
        matchLabels: { leasehold/consumer: "true" }
  # Who may read /metrics.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }

ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

httpRoute:
  enabled: false
  parentRefs: []

# Web Push from the console. It lets docs reach the public internet.
webPush:
  # A Secret whose push-key.der is a P-256 private key.
  keySecret: ""
  # A mailto: or https: address at which push services can reach you.
  contact: ""

telemetry:
  # An OTLP/HTTP collector, such as http://collector.monitoring:4318.
  otlpEndpoint: ""
  # The share of calls that are traced.
  sampleRatio: 1
  serviceMonitor: false
  alertRules: false
  dashboard: false
  # Labels by which Prometheus selects the monitor and the rules.
  labels: {}
