{{/* Object names ignore the release's, because a cluster has one provisioner. */}}
{{- define "dovetail.labels" -}}
app.kubernetes.io/name: dovetail
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The mode is included so that the Service never selects a leftover Job's pod. */}}
{{- define "dovetail.selector" -}}
app.kubernetes.io/name: dovetail
app.kubernetes.io/component: {{ .Values.mode | quote }}
{{- end }}

{{- define "dovetail.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: dovetail
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The ConfigMap with the file of commitments, if any. `helm upgrade --reuse-values` may lack the value. */}}
{{- define "dovetail.commitments" -}}
{{- with .Values.commitments -}}
{{- if and .text .configMap -}}
{{- fail "give commitments.text or commitments.configMap, not both" -}}
{{- end -}}
{{- ternary "dovetail-commitments-file" (default "" .configMap) (not (empty .text)) -}}
{{- end -}}
{{- end }}
