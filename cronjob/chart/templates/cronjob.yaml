{{- if eq (include "dovetail.mode" .) "cronjob" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.cronjob.schedule | quote }}
  suspend: {{ .Values.cronjob.suspend }}
  concurrencyPolicy: Forbid
  # Keeps the runs missed in an outage from counting towards the controller's limit of 100.
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      labels:
        {{- include "dovetail.labels" . | nindent 8 }}
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # Under Forbid, a run that hung would block all later ones.
      activeDeadlineSeconds: {{ add (int .Values.cronjob.waitSeconds) 600 }}
      template:
        {{- include "dovetail.pod" . | nindent 8 }}
{{- end }}
