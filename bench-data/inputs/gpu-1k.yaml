# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}], expireAfter: Never}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [g, p]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["3"]}], expireAfter: Never, taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}}}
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
kind: DaemonSet
metadata: {name: nvidia-device-plugin, namespace: kube-system}
spec: {selector: {matchLabels: {app: nvidia-device-plugin}}, template: {metadata: {labels: {app: nvidia-device-plugin}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 64Mi}}}], tolerations: [{operator: Exists}], nodeSelector: {karpenter.k8s.aws/instance-gpu-manufacturer: nvidia}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web0}
spec: {replicas: 1, selector: {matchLabels: {app: web0}}, template: {metadata: {labels: {app: web0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 896Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web1}
spec: {replicas: 47, selector: {matchLabels: {app: web1}}, template: {metadata: {labels: {app: web1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web1}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web2}
spec: {replicas: 14, selector: {matchLabels: {app: web2}}, template: {metadata: {labels: {app: web2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web2}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web3}
spec: {replicas: 51, selector: {matchLabels: {app: web3}}, template: {metadata: {labels: {app: web3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web4}
spec: {replicas: 79, selector: {matchLabels: {app: web4}}, template: {metadata: {labels: {app: web4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1280Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web4}}}, {maxSkew: 5, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web4}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web5}
spec: {replicas: 1, selector: {matchLabels: {app: web5}}, template: {metadata: {labels: {app: web5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web6}
spec: {replicas: 12, selector: {matchLabels: {app: web6}}, template: {metadata: {labels: {app: web6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web6}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web7}
spec: {replicas: 7, selector: {matchLabels: {app: web7}}, template: {metadata: {labels: {app: web7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web8}
spec: {replicas: 23, selector: {matchLabels: {app: web8}}, template: {metadata: {labels: {app: web8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web8}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web9}
spec: {replicas: 35, selector: {matchLabels: {app: web9}}, template: {metadata: {labels: {app: web9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web9}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web10}
spec: {replicas: 3, selector: {matchLabels: {app: web10}}, template: {metadata: {labels: {app: web10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web11}
spec: {replicas: 7, selector: {matchLabels: {app: web11}}, template: {metadata: {labels: {app: web11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web12}
spec: {replicas: 8, selector: {matchLabels: {app: web12}}, template: {metadata: {labels: {app: web12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web12}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web13}
spec: {replicas: 4, selector: {matchLabels: {app: web13}}, template: {metadata: {labels: {app: web13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web13}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web14}
spec: {replicas: 4, selector: {matchLabels: {app: web14}}, template: {metadata: {labels: {app: web14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1280Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web15}
spec: {replicas: 6, selector: {matchLabels: {app: web15}}, template: {metadata: {labels: {app: web15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web16}
spec: {replicas: 16, selector: {matchLabels: {app: web16}}, template: {metadata: {labels: {app: web16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web16}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web17}
spec: {replicas: 36, selector: {matchLabels: {app: web17}}, template: {metadata: {labels: {app: web17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 192Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web18}
spec: {replicas: 37, selector: {matchLabels: {app: web18}}, template: {metadata: {labels: {app: web18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web18}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web19}
spec: {replicas: 9, selector: {matchLabels: {app: web19}}, template: {metadata: {labels: {app: web19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web19}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve0}
spec: {replicas: 5, selector: {matchLabels: {app: serve0}}, template: {metadata: {labels: {app: serve0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve1}
spec: {replicas: 8, selector: {matchLabels: {app: serve1}}, template: {metadata: {labels: {app: serve1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 24Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve2}
spec: {replicas: 5, selector: {matchLabels: {app: serve2}}, template: {metadata: {labels: {app: serve2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve3}
spec: {replicas: 18, selector: {matchLabels: {app: serve3}}, template: {metadata: {labels: {app: serve3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 16Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train4}
spec: {parallelism: 154, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "12", memory: 32Gi}, limits: {nvidia.com/gpu: "4"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve5}
spec: {replicas: 24, selector: {matchLabels: {app: serve5}}, template: {metadata: {labels: {app: serve5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 4Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve6}
spec: {replicas: 7, selector: {matchLabels: {app: serve6}}, template: {metadata: {labels: {app: serve6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train7}
spec: {parallelism: 4, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 48Gi}, limits: {nvidia.com/gpu: "4"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve8}
spec: {replicas: 3, selector: {matchLabels: {app: serve8}}, template: {metadata: {labels: {app: serve8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 16Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve9}
spec: {replicas: 10, selector: {matchLabels: {app: serve9}}, template: {metadata: {labels: {app: serve9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve10}
spec: {replicas: 4, selector: {matchLabels: {app: serve10}}, template: {metadata: {labels: {app: serve10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 16Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train11}
spec: {parallelism: 15, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "12", memory: 64Gi}, limits: {nvidia.com/gpu: "4"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve12}
spec: {replicas: 6, selector: {matchLabels: {app: serve12}}, template: {metadata: {labels: {app: serve12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train13}
spec: {parallelism: 9, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 24Gi}, limits: {nvidia.com/gpu: "2"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve14}
spec: {replicas: 8, selector: {matchLabels: {app: serve14}}, template: {metadata: {labels: {app: serve14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train15}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 24Gi}, limits: {nvidia.com/gpu: "2"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve16}
spec: {replicas: 5, selector: {matchLabels: {app: serve16}}, template: {metadata: {labels: {app: serve16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train17}
spec: {parallelism: 13, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 48Gi}, limits: {nvidia.com/gpu: "2"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve18}
spec: {replicas: 9, selector: {matchLabels: {app: serve18}}, template: {metadata: {labels: {app: serve18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 24Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve19}
spec: {replicas: 7, selector: {matchLabels: {app: serve19}}, template: {metadata: {labels: {app: serve19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve20}
spec: {replicas: 3, selector: {matchLabels: {app: serve20}}, template: {metadata: {labels: {app: serve20}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 16Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve21}
spec: {replicas: 26, selector: {matchLabels: {app: serve21}}, template: {metadata: {labels: {app: serve21}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train22}
spec: {parallelism: 21, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 128Gi}, limits: {nvidia.com/gpu: "8"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve23}
spec: {replicas: 6, selector: {matchLabels: {app: serve23}}, template: {metadata: {labels: {app: serve23}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve24}
spec: {replicas: 6, selector: {matchLabels: {app: serve24}}, template: {metadata: {labels: {app: serve24}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve25}
spec: {replicas: 33, selector: {matchLabels: {app: serve25}}, template: {metadata: {labels: {app: serve25}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve26}
spec: {replicas: 1, selector: {matchLabels: {app: serve26}}, template: {metadata: {labels: {app: serve26}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve27}
spec: {replicas: 8, selector: {matchLabels: {app: serve27}}, template: {metadata: {labels: {app: serve27}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["40000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve28}
spec: {replicas: 2, selector: {matchLabels: {app: serve28}}, template: {metadata: {labels: {app: serve28}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve29}
spec: {replicas: 7, selector: {matchLabels: {app: serve29}}, template: {metadata: {labels: {app: serve29}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 4Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train30}
spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "12", memory: 64Gi}, limits: {nvidia.com/gpu: "4"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve31}
spec: {replicas: 1, selector: {matchLabels: {app: serve31}}, template: {metadata: {labels: {app: serve31}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train32}
spec: {parallelism: 10, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 128Gi}, limits: {nvidia.com/gpu: "4"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve33}
spec: {replicas: 29, selector: {matchLabels: {app: serve33}}, template: {metadata: {labels: {app: serve33}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-gpu-memory, operator: Gt, values: ["20000"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve34}
spec: {replicas: 2, selector: {matchLabels: {app: serve34}}, template: {metadata: {labels: {app: serve34}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve35}
spec: {replicas: 125, selector: {matchLabels: {app: serve35}}, template: {metadata: {labels: {app: serve35}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}, limits: {nvidia.com/gpu: "1"}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}}
