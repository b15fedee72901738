{{- if eq (include "dovetail.mode" .) "loop" -}}
{{- $observe := eq (include "dovetail.scope" .) "observe" -}}
{{- $reportPort := include "dovetail.reportPort" . | int -}}
{{- if eq (int .Values.loop.metricsPort) (int .Values.loop.healthProbePort) -}}
{{- fail "loop.metricsPort and loop.healthProbePort must differ" -}}
{{- end -}}
{{- if and $observe (has $reportPort (list (int .Values.loop.metricsPort) (int .Values.loop.healthProbePort))) -}}
{{- fail "report.port must differ from loop.metricsPort and loop.healthProbePort" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.loop.replicas }}
  strategy:
    # On a full cluster a surge pod would preempt a workload only to wait for the Lease.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "dovetail.selector" . | nindent 6 }}
  template:
    {{- include "dovetail.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
  {{- with .Values.loop.serviceAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "dovetail.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.loop.metricsPort }}
      targetPort: metrics
    {{- if and $observe (.Values.report).expose }}
    - name: report
      port: {{ $reportPort }}
      targetPort: report
    {{- end }}
{{- if and (gt (int .Values.loop.replicas) 1) (ne (toString (.Values.podDisruptionBudget).enabled) "false") }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
spec:
  # Unlike minAvailable, this still allows a drain after a scale to one replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "dovetail.selector" . | nindent 6 }}
{{- end }}
{{- end }}
