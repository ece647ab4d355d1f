{{/* Short enough to take the longest suffix, -migrate. */}}
{{- define "doorstep.name" -}}
{{- contains "doorstep" .Release.Name | ternary .Release.Name (printf "%s-doorstep" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "doorstep.selector" -}}
app.kubernetes.io/name: doorstep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "doorstep.labels" -}}
{{ include "doorstep.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}
