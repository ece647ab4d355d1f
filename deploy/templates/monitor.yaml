{{- if .Values.monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "doorstep.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "doorstep.labels" . | fromYaml) .Values.monitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "doorstep.selector" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [api, worker]}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitor.interval }}
      authorization:
        credentials: {{ toJson .Values.monitor.keyRef }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "doorstep.name" . | quote }}}
{{- end }}
