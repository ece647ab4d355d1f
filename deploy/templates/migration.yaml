{{- if .Values.migration.enabled }}
{{- $secretRefs := merge (deepCopy .Values.migration.secretRefs) .Values.secretRefs }}
{{- $pod := dict "root" . "component" "migration" "resources" .Values.migration.resources "secretRefs" $secretRefs }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "doorstep.name" . }}-migrate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "doorstep.labels" . | nindent 4 }}
    app.kubernetes.io/component: migration
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- /* A migration that is stopped goes on from where it was. Its log stays for a day. */}}
  backoffLimit: 3
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      {{- include "doorstep.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "doorstep.podSpec" $pod | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "doorstep.container" $pod | indent 10 | trim }}
          args: [migrate]
{{- end }}
