apiVersion: v1
kind: Service
metadata:
  name: {{ include "doorstep.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "doorstep.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "doorstep.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
