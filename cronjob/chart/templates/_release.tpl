{{- define "dovetail.hookMetadata" -}}
name: {{ .name }}
labels:
  {{- include "dovetail.labels" .root | nindent 2 }}
annotations:
  helm.sh/hook: {{ .events }}
  helm.sh/hook-weight: {{ .weight | default 0 | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded{{ if not .keepFailed }},hook-failed{{ end }}
{{- end }}

{{/* A Job that runs `dovetail release`, with rights of its own. Takes the root, Helm's events, and whether to purge. */}}
{{- define "dovetail.release" -}}
{{- $root := index . 0 -}}
{{- $purge := index . 2 -}}
{{- $name := ternary "dovetail-purge" "dovetail-release" $purge -}}
{{- $namespace := quote $root.Release.Namespace -}}
{{- $hook := dict "root" $root "name" $name "events" (index . 1) -}}
{{- $metadata := include "dovetail.hookMetadata" $hook | nindent 2 -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ $namespace }}
  {{- $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- $metadata }}
rules:
  {{- include "dovetail.reads" $root | nindent 2 }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # No pod is deleted, but OwnerReferencesPermissionEnforcement demands that right of whoever gives a pod its owner back.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [patch]
{{- if $purge }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ $namespace }}
  {{- $metadata }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dovetail]
    verbs: [delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [dovetail-catalog, dovetail-commitments, dovetail-state]
    verbs: [delete]
{{- end }}
{{- range ternary (list "ClusterRole" "Role") (list "ClusterRole") $purge }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  {{- if eq . "Role" }}
  namespace: {{ $namespace }}
  {{- end }}
  {{- include "dovetail.hookMetadata" (merge (dict "weight" 1) $hook) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $namespace }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ $namespace }}
  {{- include "dovetail.hookMetadata" (merge (dict "weight" 2 "keepFailed" true) $hook) | nindent 2 }}
spec:
  backoffLimit: 3
  # Fails before Helm's own five minutes are up.
  activeDeadlineSeconds: 280
  # A Job that failed stays this long, for its log.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dovetail
        app.kubernetes.io/component: release
        {{- with merge (dict) ($root.Values.podLabels | default dict) ($root.Values.commonLabels | default dict) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $root.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "dovetail.podSettings" $root | nindent 6 }}
      containers:
        - name: dovetail
          {{- include "dovetail.containerSettings" $root | nindent 10 }}
          args:
            - release
            {{- if $purge }}
            - --purge
            {{- end }}
            - --log-format=json
          {{- with $root.Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
{{- end }}
