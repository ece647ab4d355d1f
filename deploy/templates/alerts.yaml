{{- if .Values.alerts.enabled }}
{{- /* alerts.yml is for one installation. One Prometheus may watch several, so each series is narrowed to this release. */}}
{{- $release := dict "job" (include "doorstep.name" .) "namespace" .Release.Namespace }}
{{- $matchers := printf "job=%q,namespace=%q" $release.job $release.namespace }}
{{- $rules := .Files.Get "alerts.yml" | fromYaml }}
{{- range $group := $rules.groups }}
{{- range $rule := $group.rules }}
{{- $expr := replace `job="doorstep"` $matchers $rule.expr }}
{{- $expr = regexReplaceAll `(doorstep_\w+)\{` $expr (printf "${1}{%s," $matchers) }}
{{- $expr = regexReplaceAll `(doorstep_\w+)([^\w{]|$)` $expr (printf "${1}{%s}${2}" $matchers) }}
{{- $_ := set $rule "expr" $expr }}
{{- $_ := merge $rule.labels $release }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "doorstep.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "doorstep.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
