---
# Source: dovetail/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "dovetail"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"

---
# Source: dovetail/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dovetail
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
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
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates, resourceslices]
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
  # Whether a pod's successor can safely be started first.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # What a CapacityBuffer takes its shape from.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
  # To stand back while Karpenter or another dovetail is acting, in any namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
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
---
# Source: dovetail/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dovetail
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: dovetail
subjects:
  - kind: ServiceAccount
    name: "dovetail"
    namespace: "kube-system"
---
# Source: dovetail/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dovetail
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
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
---
# Source: dovetail/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dovetail
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dovetail
subjects:
  - kind: ServiceAccount
    name: "dovetail"
    namespace: "kube-system"

---
# Source: dovetail/templates/loop.yaml
apiVersion: v1
kind: Service
metadata:
  name: dovetail
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/component: "loop"
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics

---
# Source: dovetail/templates/loop.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dovetail
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: dovetail
    app.kubernetes.io/instance: "dovetail"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  strategy:
    # On a full cluster a surge pod would preempt a workload only to wait for the Lease.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: dovetail
      app.kubernetes.io/component: "loop"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dovetail
        app.kubernetes.io/component: "loop"
    spec:
      serviceAccountName: "dovetail"
      restartPolicy: Always
      dnsPolicy: "Default"
      priorityClassName: "system-cluster-critical"
      # Otherwise a Service named "metrics" would inject its own METRICS_PORT.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: CriticalAddonsOnly
          operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      affinity:
        # On a node of its own, dovetail could drain itself and have nowhere to restart.
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: karpenter.sh/nodepool
                    operator: DoesNotExist
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: dovetail
                    app.kubernetes.io/component: "loop"
      containers:
        - name: dovetail
          image: "dovetail:0.1.0"
          imagePullPolicy: "IfNotPresent"
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 500m
              memory: 640Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - optimize
            - --scope=consolidate
            - --log-format=json
          env:
            - name: LOG_LEVEL
              value: "info"
            - name: METRICS_PORT
              value: "8080"
            - name: HEALTH_PROBE_PORT
              value: "8081"
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          # The first listing of a large cluster can take minutes.
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
