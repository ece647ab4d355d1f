# docs/kubernetes.md explains these, and values.schema.json checks them.

# No image is published: build the Dockerfile and push it. A digest replaces the tag.
image:
  repository: doorstep
  tag: dev
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where people reach the server. The default suits `kubectl port-forward`.
publicURL: http://127.0.0.1:8080

# A Secret of yours. Each key becomes a setting: DATABASE_URL, REDIS_URL, the two keys, and any other. "" for none.
secret: doorstep
# Settings from other Secrets, which win over that one, as in DATABASE_URL: {name: postgres-app, key: uri}
secretRefs: {}
# Settings that are not secret, as in DOORSTEP_RETENTION: 90d. The chart sets DOORSTEP_LISTEN and DOORSTEP_PUBLIC_URL.
settings: {}

api:
  # null leaves the number to an autoscaler of yours.
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 512Mi}
worker:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 512Mi}

migration:
  enabled: true
  # Laid over secretRefs: the schema's owner's DATABASE_URL, if the servers use another role.
  secretRefs: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

# One for each role.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

service:
  type: ClusterIP
  port: 80
  annotations: {}

# For the host and path of publicURL.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""
  # These replace publicURL's path, for a controller that strips it by a pattern.
  path: ""
  pathType: Prefix

# A PodMonitor and a PrometheusRule, for the Prometheus Operator.
monitor:
  enabled: false
  # Holds a key of the role metrics.
  keyRef: {name: doorstep-metrics, key: key}
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# The rest apply to every pod, the migration's too.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
serviceAccountName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
volumes: []
volumeMounts: []
