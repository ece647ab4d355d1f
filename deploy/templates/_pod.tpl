{{/* What the servers and the migration share. Each takes a dict: root, and what it names. */}}

{{- define "doorstep.podMetadata" -}}
{{- $own := include "doorstep.selector" .root | fromYaml | merge (dict "app.kubernetes.io/component" .component) -}}
labels: {{- merge $own .root.Values.podLabels | toYaml | nindent 2 }}
{{- with .root.Values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "doorstep.podSpec" -}}
{{- $values := .root.Values -}}
automountServiceAccountToken: false
{{- /* A service called doorstep would add DOORSTEP_PORT and the like to the settings. */}}
enableServiceLinks: false
securityContext: {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "volumes" }}
{{- with get $values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "doorstep.container" -}}
{{- $values := .root.Values -}}
{{- $image := $values.image -}}
name: doorstep
image: {{ empty $image.digest | ternary (printf ":%s" $image.tag) (printf "@%s" $image.digest) | print $image.repository | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
resources: {{- toYaml .resources | nindent 2 }}
{{- with $values.volumeMounts }}
volumeMounts: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.secret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
env:
  - {name: DOORSTEP_LISTEN, value: ":8080"}
  - {name: DOORSTEP_PUBLIC_URL, value: {{ quote $values.publicURL }}}
  {{- range $name, $value := $values.settings }}
  {{- if hasKey $.secretRefs $name }}
  {{- fail (printf "%s is in both settings and secretRefs" $name) }}
  {{- end }}
  {{- /* toJson keeps a large number from becoming 1e+06. Kubernetes expands $(NAME), and reads $$ as $. */}}
  {{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
  {{- $isSecret := regexMatch `^(DATABASE_URL|REDIS_URL|PGPASSWORD|DOORSTEP_\w+_(KEY|SECRET)|OTEL_\w+_HEADERS)$` $name }}
  {{- if or $isSecret (regexMatch `^[\w+]+://[^/]*@` $text) }}
  {{- fail (printf "settings.%s holds a secret: put it in a Secret, named by secret or secretRefs" $name) }}
  {{- end }}
  - {name: {{ quote $name }}, value: {{ replace "$" "$$" $text | quote }}}
  {{- end }}
  {{- range $name, $reference := .secretRefs }}
  - {name: {{ quote $name }}, valueFrom: {secretKeyRef: {{ toJson $reference }}}}
  {{- end }}
  {{- with $values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
