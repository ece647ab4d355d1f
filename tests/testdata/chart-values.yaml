# Turns on every part of the chart.
image: {repository: "registry.example.com:5000/doorstep", tag: "1.10"}
imagePullSecrets: [{name: registry}]
publicURL: https://webhooks.example.com
secretRefs:
  DATABASE_URL: {name: postgres, key: uri}
settings:
  DOORSTEP_ALLOW_NETWORKS: 127.0.0.0/8,::1/128
  DOORSTEP_BRAND_NAME: 'Ca$$h "$(HOME)": #1'
  DOORSTEP_PER_MINUTE: 1000000
worker: {replicas: null}
migration:
  secretRefs:
    DATABASE_URL: {name: postgres-owner, key: uri}
service:
  annotations: {example.com/internal: "true"}
ingress:
  enabled: true
  className: traefik
  annotations: {cert-manager.io/cluster-issuer: public}
  tlsSecret: webhooks-tls
monitor: {enabled: true, labels: {release: prometheus}}
alerts: {enabled: true, labels: {release: prometheus}}
podAnnotations: {example.com/team: payments}
podLabels: {team: payments}
serviceAccountName: webhooks
priorityClassName: important
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: spot, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}}
extraEnv: [{name: TZ, value: UTC}]
volumes: [{name: authority, configMap: {name: authority}}]
volumeMounts: [{name: authority, mountPath: /etc/authority, readOnly: true}]
