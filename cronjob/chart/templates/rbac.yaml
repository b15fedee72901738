{{- $scope := include "dovetail.scope" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dovetail
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
rules:
  {{- include "dovetail.reads" . | nindent 2 }}
  {{- if eq $scope "consolidate" }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # Only for dovetail/surge. No pod is deleted, but OwnerReferencesPermissionEnforcement demands that right of
  # whoever gives a pod its owner back.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [create, patch, delete]
  # OwnerReferencesPermissionEnforcement demands this of whoever sets blockOwnerDeletion.
  - apiGroups: [karpenter.sh]
    resources: [nodepools/finalizers]
    verbs: [update]
  {{- else if eq $scope "full" }}
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers/status]
    verbs: [patch]
  # Pods are patched to tolerate their planned node or to start their successors first.
  # They are deleted when a drain's deadline passes or their Node has gone.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [create, patch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/status, nodepools/status]
    verbs: [patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses/status]
    verbs: [patch]
  # New nodes are given the Service range, also where EKS cannot be asked.
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    resourceNames: [kubernetes]
    verbs: [get]
  # OwnerReferencesPermissionEnforcement demands this of whoever sets blockOwnerDeletion.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/finalizers, nodepools/finalizers]
    verbs: [update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dovetail
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: dovetail
{{ include "dovetail.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
rules:
  {{- if eq $scope "observe" }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [dovetail-catalog, dovetail-state]
    verbs: [get]
  {{- else }}
  # RBAC cannot limit create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dovetail]
    verbs: [get, update, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [dovetail-catalog, dovetail-commitments, dovetail-state]
    verbs: [get, update, patch]
  {{- end }}
  {{- if eq $scope "full" }}
  # New nodes are given the cluster's CA.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kube-root-ca.crt]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dovetail
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dovetail
{{ include "dovetail.subjects" . }}
{{- if eq $scope "full" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dovetail-dns
  namespace: kube-system
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
rules:
  # New nodes are given the cluster's DNS address.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-dns]
    verbs: [get]
  # `doctor` looks for the node role there.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [aws-auth]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dovetail-dns
  namespace: kube-system
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dovetail-dns
{{ include "dovetail.subjects" . }}
{{- end }}
