{{- $loop := eq (include "dovetail.mode" .) "loop" -}}
{{- if and $loop (.Values.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: dovetail
  endpoints:
    - port: metrics
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | default "30s" | quote }}
      # karpenter_pods_state has a namespace label of its own.
      honorLabels: true
{{- end }}
{{- if and $loop (.Values.prometheusRule).enabled }}
{{- $rules := list }}
{{- range .Files.Get "files/alerts.yaml" | fromYamlArray }}
{{- if and (has (include "dovetail.scope" $) .scopes) (not (has .alert ($.Values.prometheusRule.skip | default list))) }}
{{- $rules = append $rules (omit . "scopes") }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: dovetail
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- if (.Values.grafanaDashboard).enabled }}
{{- $labels := merge (dict) (.Values.grafanaDashboard.labels | default dict) (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dovetail-dashboard
  namespace: {{ .Values.grafanaDashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labelsWith" (list . $labels) | nindent 4 }}
  {{- with .Values.grafanaDashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  dovetail.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
