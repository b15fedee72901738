# A made-up cluster for ../guide.md, cut down to the fields that matter.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [m]}
        - {key: karpenter.k8s.aws/instance-generation, operator: In, values: ["5", "6"]}
        - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a, us-east-1b]}
---
# With one replica, this allows no eviction.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger, namespace: billing}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: ledger}}
status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
---
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels:
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: default
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-generation: "5"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-1
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.2xlarge
    topology.kubernetes.io/zone: us-east-1a
status:
  allocatable: {cpu: 7910m, memory: 29317Mi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels:
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: default
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-generation: "5"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-2
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.2xlarge
    topology.kubernetes.io/zone: us-east-1b
status:
  allocatable: {cpu: 7910m, memory: 29317Mi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  labels:
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: default
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-generation: "5"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-3
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.2xlarge
    topology.kubernetes.io/zone: us-east-1a
status:
  allocatable: {cpu: 7910m, memory: 29317Mi, pods: "58"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-4
  labels:
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: default
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-generation: "5"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-4
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.4xlarge
    topology.kubernetes.io/zone: us-east-1b
status:
  allocatable: {cpu: 15890m, memory: 57691Mi, pods: "234"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d4b9-a
  namespace: shop
  labels: {app: web, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d4b9, controller: true}]
spec:
  nodeName: node-1
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {matchLabels: {app: web}}
  containers: [{name: web, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d4b9-b
  namespace: shop
  labels: {app: web, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d4b9, controller: true}]
spec:
  nodeName: node-2
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {matchLabels: {app: web}}
  containers: [{name: web, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d4b9-c
  namespace: shop
  labels: {app: web, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d4b9, controller: true}]
spec:
  nodeName: node-3
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {matchLabels: {app: web}}
  containers: [{name: web, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7d4b9-d
  namespace: shop
  labels: {app: web, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d4b9, controller: true}]
spec:
  nodeName: node-4
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {matchLabels: {app: web}}
  containers: [{name: web, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: search-7d4b9-a
  namespace: shop
  labels: {app: search, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search-7d4b9, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: search, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: search-7d4b9-b
  namespace: shop
  labels: {app: search, team: storefront, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search-7d4b9, controller: true}]
spec:
  nodeName: node-2
  containers: [{name: search, resources: {requests: {cpu: "1", memory: 4Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: ledger-7d4b9-a
  namespace: billing
  labels: {app: ledger, team: payments, pod-template-hash: 7d4b9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger-7d4b9, controller: true}]
spec:
  nodeName: node-4
  containers: [{name: ledger, resources: {requests: {cpu: 500m, memory: 2Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
