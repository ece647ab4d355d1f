{{- range $role := list "api" "worker" }}
{{- $values := get $.Values $role }}
{{- $pod := dict "root" $ "component" $role "resources" $values.resources "secretRefs" $.Values.secretRefs }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "doorstep.name" $ }}-{{ $role }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "doorstep.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "doorstep.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      {{- include "doorstep.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "doorstep.podSpec" $pod | nindent 6 }}
      {{- /* Attempts in flight get 80 s, after the API's pause below. */}}
      terminationGracePeriodSeconds: {{ eq $role "api" | ternary 85 80 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "doorstep.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
        {{- end }}
      containers:
        - {{ include "doorstep.container" $pod | indent 10 | trim }}
          args: [serve, --role, {{ $role }}]
          ports:
            - {name: http, containerPort: 8080}
          {{- /* Without the hook a process migrates as it starts, and serves no probe until it is done. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if eq $role "api" }}
          {{- /* SIGTERM closes the port at once, and proxies take a moment to learn that a pod is going. */}}
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
{{- end }}
