{{- $ingress := .Values.ingress }}
{{- if $ingress.enabled }}
{{- $url := urlParse .Values.publicURL }}
{{- if regexMatch "^[0-9.]+$|:" $url.hostname }}
{{- fail "ingress.enabled needs a publicURL with a host name, such as https://webhooks.example.com" }}
{{- end }}
{{- $prefix := trimSuffix "/" $url.path }}
{{- if and $prefix (not $ingress.annotations) (not $ingress.path) }}
{{- fail "publicURL has a path, which the ingress controller must strip: say how in ingress.annotations" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "doorstep.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "doorstep.labels" . | nindent 4 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - hosts: [{{ lower $url.hostname | quote }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ lower $url.hostname | quote }}
      http:
        paths:
          - path: {{ coalesce $ingress.path $prefix "/" | quote }}
            pathType: {{ $ingress.pathType }}
            backend:
              service:
                name: {{ include "doorstep.name" . }}
                port: {name: http}
{{- end }}
