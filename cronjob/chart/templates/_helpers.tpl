{{/* `helm upgrade --reuse-values` lacks every value that is newer than the release, so templates repeat those defaults. */}}
{{- define "dovetail.scope" -}}
{{ .Values.scope | default "full" }}
{{- end }}

{{- define "dovetail.mode" -}}
{{ ternary "loop" .Values.mode (eq (include "dovetail.scope" .) "observe") }}
{{- end }}

{{- define "dovetail.serviceAccount" -}}
{{ .Values.serviceAccount.name | default "dovetail" }}
{{- end }}

{{- define "dovetail.reportPort" -}}
{{ (.Values.report).port | default 8082 | int }}
{{- end }}

{{/* Object names ignore the release's, because a cluster has one provisioner. */}}
{{- define "dovetail.labels" -}}
app.kubernetes.io/name: dovetail
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with .Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes the root and further labels, which win. Merged, since a key may not appear twice. */}}
{{- define "dovetail.labelsWith" -}}
{{ mergeOverwrite (include "dovetail.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}

{{/* The mode is included so that the Service never selects a leftover Job's pod. */}}
{{- define "dovetail.selector" -}}
app.kubernetes.io/name: dovetail
app.kubernetes.io/component: {{ include "dovetail.mode" . | quote }}
{{- end }}

{{- define "dovetail.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "dovetail.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The ConfigMap with the file of commitments, if any. */}}
{{- define "dovetail.commitments" -}}
{{- with .Values.commitments -}}
{{- if and .text .configMap -}}
{{- fail "give commitments.text or commitments.configMap, not both" -}}
{{- end -}}
{{- ternary "dovetail-commitments-file" (default "" .configMap) (not (empty .text)) -}}
{{- end -}}
{{- end }}
