{{- /* Helm has by then taken the old pod's rights away, so it cannot set again what these lift. */ -}}
{{- if ne (toString (.Values.hooks).enabled) "false" -}}
{{- $scope := include "dovetail.scope" . -}}
{{- if eq $scope "observe" }}
{{ include "dovetail.release" (list . "post-upgrade,post-rollback" false) }}
{{- else if eq $scope "consolidate" }}
{{ include "dovetail.release" (list . "post-delete" true) }}
{{- /* Only the scope full has this Role. `helm template`, and so Argo CD, sees no cluster and skips this. */}}
{{- if and .Release.IsUpgrade (lookup "rbac.authorization.k8s.io/v1" "Role" "kube-system" "dovetail-dns") }}
---
{{ include "dovetail.release" (list . "post-upgrade" false) }}
{{- end }}
{{- else if and .Release.IsUpgrade (lookup "rbac.authorization.k8s.io/v1" "Role" .Release.Namespace "dovetail") }}
{{- /* The scope full waits for Karpenter to stop, and would meanwhile leave a step of consolidate half done. */}}
{{- if not (lookup "rbac.authorization.k8s.io/v1" "Role" "kube-system" "dovetail-dns") }}
{{ include "dovetail.release" (list . "post-upgrade" false) }}
{{- end }}
{{- end }}
{{- end }}
