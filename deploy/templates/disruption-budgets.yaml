{{- if .Values.disruptionBudget.enabled }}
{{- range $role := list "api" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "doorstep.name" $ }}-{{ $role }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "doorstep.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  {{- /* No pod is ready while Postgres is down, and that must not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "doorstep.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- end }}
{{- end }}
