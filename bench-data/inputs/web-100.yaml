# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}], expireAfter: Never}}}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec: {role: KarpenterNodeRole-bench, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-node, namespace: kube-system}
spec: {selector: {matchLabels: {app: aws-node}}, template: {metadata: {labels: {app: aws-node}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec: {selector: {matchLabels: {app: kube-proxy}}, template: {metadata: {labels: {app: kube-proxy}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ebs-csi-node, namespace: kube-system}
spec: {selector: {matchLabels: {app: ebs-csi-node}}, template: {metadata: {labels: {app: ebs-csi-node}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 30m, memory: 120Mi}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fluent-bit, namespace: kube-system}
spec: {selector: {matchLabels: {app: fluent-bit}}, template: {metadata: {labels: {app: fluent-bit}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web0}
spec: {replicas: 8, selector: {matchLabels: {app: web0}}, template: {metadata: {labels: {app: web0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web0}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web1}
spec: {replicas: 15, selector: {matchLabels: {app: web1}}, template: {metadata: {labels: {app: web1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web1}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web2}
spec: {replicas: 1, selector: {matchLabels: {app: web2}}, template: {metadata: {labels: {app: web2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web3}
spec: {replicas: 3, selector: {matchLabels: {app: web3}}, template: {metadata: {labels: {app: web3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web4}
spec: {replicas: 4, selector: {matchLabels: {app: web4}}, template: {metadata: {labels: {app: web4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web4}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web5}
spec: {replicas: 5, selector: {matchLabels: {app: web5}}, template: {metadata: {labels: {app: web5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web5}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web6}
spec: {replicas: 20, selector: {matchLabels: {app: web6}}, template: {metadata: {labels: {app: web6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web6}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web7}
spec: {replicas: 6, selector: {matchLabels: {app: web7}}, template: {metadata: {labels: {app: web7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web7}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web7}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web8}
spec: {replicas: 1, selector: {matchLabels: {app: web8}}, template: {metadata: {labels: {app: web8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web9}
spec: {replicas: 6, selector: {matchLabels: {app: web9}}, template: {metadata: {labels: {app: web9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web10}
spec: {replicas: 3, selector: {matchLabels: {app: web10}}, template: {metadata: {labels: {app: web10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web10}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web10}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web11}
spec: {replicas: 9, selector: {matchLabels: {app: web11}}, template: {metadata: {labels: {app: web11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 832Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web12}
spec: {replicas: 16, selector: {matchLabels: {app: web12}}, template: {metadata: {labels: {app: web12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web12}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web13}
spec: {replicas: 3, selector: {matchLabels: {app: web13}}, template: {metadata: {labels: {app: web13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web13}}}]}}}
