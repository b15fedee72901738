{{- with (.Values.commitments | default dict).text -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "dovetail.commitments" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" $ | nindent 4 }}
data:
  commitments.yaml: {{ toJson . }}
{{- end }}
