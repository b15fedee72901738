apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dovetail
  labels:
    {{- include "dovetail.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch]
  # To tell an evicted pod's missing successor from one that its owner no longer wants.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodeoverlays, nodepools]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers/status]
    verbs: [patch]
  # What a CapacityBuffer takes its shape from.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
  # To stand back while Karpenter or another dovetail is acting, in any namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  # Pods are patched to tolerate their planned node, and deleted when a drain's deadline passes or their Node has gone.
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
  # New nodes are given the cluster's CA.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kube-root-ca.crt]
    verbs: [get]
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
