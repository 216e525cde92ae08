# The defaults are a first install: the demo model, a generated admin key, a hard cap and a bundled Redis.
# docs/deploy.md has values for production.

# No image is published: build one, push it, and name it here.
image:
  repository: bursar
  tag: "" # default: the chart's appVersion
  digest: "" # sha256:…; replaces the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 2

# Bursar's settings file; see docs/settings.md. A change restarts the pods.
# It is stored in a ConfigMap, so write each secret as ${NAME} and supply NAME through env or envFrom.
# The chart sets listen, metricsListen, drainTimeout and auth from the values below.
settings:
  budget:
    enforcementMode: hard_cap
    maxCostPerDayUsd: 10
  http:
    # Change this with resources.limits.memory: a pod that runs out of memory has every open hold charged in full.
    maxTurnsInFlight: 3000

# The chart refuses settings with no hard cost cap, since Helm deletes a value that is left empty. True waives that.
allowUncappedSpend: false

env: []
#  - name: OPENAI_API_KEY
#    valueFrom: {secretKeyRef: {name: providers, key: openai}}
envFrom: []
#  - secretRef: {name: providers}

auth:
  # With false, anyone who reaches the Service can spend the budget and read every session.
  enabled: true
  # The Secret that holds the admin key. With none, a key is generated and kept across upgrades.
  existingSecret: ""
  secretKey: admin-key

# A pod's grace period is the sum of these two, and 20 seconds for its last writes.
drain:
  # How long a stopping pod goes on serving while Services and ingresses drop it.
  pauseSeconds: 10
  # How long running turns may then go on.
  timeoutSeconds: 60

redis:
  # One Redis with a volume and a password, and no failover.
  # For production set false, and give settings.redis a url, cluster or sentinel.
  bundled: true
  # The Secret that holds the password, bundled or not. With none, the bundled Redis gets a generated one.
  existingSecret: ""
  secretKey: redis-password
  # The rest applies to the bundled Redis only.
  image:
    repository: redis
    tag: 8-alpine
    digest: ""
    pullPolicy: IfNotPresent
  # Keep this at half of the memory limit: rewriting the log forks the process.
  maxmemory: 512mb
  # With everysec, a node's crash can forget a second or two of spending.
  appendfsync: always
  persistence:
    # With false, sessions and spending are forgotten with the pod.
    enabled: true
    storageClass: "" # default: the cluster's
    size: 4Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 999
    runAsGroup: 999
    fsGroup: 999
    seccompProfile: {type: RuntimeDefault}
  nodeSelector: {}
  tolerations: []

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  className: ""
  # The controller must not buffer responses, and must allow a turn's whole length; see docs/deploy.md.
  annotations: {}
  hosts: [] # bursar.example.com
  tlsSecret: ""

# /metrics has no key, so it has a Service of its own that stays inside the cluster.
metrics:
  enabled: true
  serviceMonitor:
    enabled: false # needs the Prometheus Operator
    interval: 30s
    labels: {}

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCPUUtilizationPercentage: 70

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# A constraint with no labelSelector gets that of Bursar's pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}

networkPolicy:
  enabled: false
  # Peers that may call the API, and peers that may read /metrics. An empty list allows none.
  from:
    - podSelector: {}
  metricsFrom:
    - podSelector: {}
  # With any rule here, only these, DNS and the bundled Redis can be reached. With none, anything can.
  egress: []

resources:
  requests: {cpu: 250m, memory: 128Mi}
  limits: {memory: 512Mi}

# Readiness asks Redis. Liveness does not, so that an outage of Redis restarts nothing.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# For every container, the bundled Redis included.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

test:
  # `helm test` takes one turn with the agent "default", which a paid model bills.
  chat: true

nameOverride: ""
fullnameOverride: ""
serviceAccountName: "" # Bursar never calls the Kubernetes API, and no token is mounted
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
volumes: [] # such as the certificates of an external Redis
volumeMounts: []
