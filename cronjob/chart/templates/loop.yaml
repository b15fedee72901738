{{- if eq .Values.mode "loop" -}}
{{- if eq (int .Values.loop.metricsPort) (int .Values.loop.healthProbePort) -}}
{{- fail "loop.metricsPort and loop.healthProbePort must differ" -}}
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
{{- end }}
