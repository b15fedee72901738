# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}], expireAfter: Never}}}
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
metadata: {name: node-exporter, namespace: kube-system}
spec: {selector: {matchLabels: {app: node-exporter}}, template: {metadata: {labels: {app: node-exporter}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 180Mi}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns, namespace: kube-system}
spec: {selector: {matchLabels: {app: node-local-dns}}, template: {metadata: {labels: {app: node-local-dns}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 25m, memory: 64Mi}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: security-sensor, namespace: kube-system}
spec: {selector: {matchLabels: {app: security-sensor}}, template: {metadata: {labels: {app: security-sensor}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 512Mi}}}], tolerations: [{operator: Exists}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: metrics-small, namespace: kube-system}
spec: {selector: {matchLabels: {app: metrics-small}}, template: {metadata: {labels: {app: metrics-small}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 256Mi}}}], tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: metrics-large, namespace: kube-system}
spec: {selector: {matchLabels: {app: metrics-large}}, template: {metadata: {labels: {app: metrics-large}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 800m, memory: 1536Mi}}}], tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-cpu, operator: Gt, values: ["16"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: numa-tuner, namespace: kube-system}
spec: {selector: {matchLabels: {app: numa-tuner}}, template: {metadata: {labels: {app: numa-tuner}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}], tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.k8s.aws/instance-cpu, operator: Gt, values: ["63"]}]}]}}}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: profiler-amd64, namespace: kube-system}
spec: {selector: {matchLabels: {app: profiler-amd64}}, template: {metadata: {labels: {app: profiler-amd64}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 150m, memory: 384Mi}}}], tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]}}}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: profiler-arm64, namespace: kube-system}
spec: {selector: {matchLabels: {app: profiler-arm64}}, template: {metadata: {labels: {app: profiler-arm64}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 256Mi}}}], tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web0}
spec: {replicas: 11, selector: {matchLabels: {app: web0}}, template: {metadata: {labels: {app: web0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web0}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web1}
spec: {replicas: 9, selector: {matchLabels: {app: web1}}, template: {metadata: {labels: {app: web1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web2}
spec: {replicas: 8, selector: {matchLabels: {app: web2}}, template: {metadata: {labels: {app: web2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 640Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web3}
spec: {replicas: 22, selector: {matchLabels: {app: web3}}, template: {metadata: {labels: {app: web3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web4}
spec: {replicas: 31, selector: {matchLabels: {app: web4}}, template: {metadata: {labels: {app: web4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web4}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web5}
spec: {replicas: 11, selector: {matchLabels: {app: web5}}, template: {metadata: {labels: {app: web5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web5}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web6}
spec: {replicas: 13, selector: {matchLabels: {app: web6}}, template: {metadata: {labels: {app: web6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web7}
spec: {replicas: 3, selector: {matchLabels: {app: web7}}, template: {metadata: {labels: {app: web7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web8}
spec: {replicas: 2, selector: {matchLabels: {app: web8}}, template: {metadata: {labels: {app: web8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web8}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web8}}}]}}, nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web9}
spec: {replicas: 3, selector: {matchLabels: {app: web9}}, template: {metadata: {labels: {app: web9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web9}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web10}
spec: {replicas: 56, selector: {matchLabels: {app: web10}}, template: {metadata: {labels: {app: web10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web10}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web11}
spec: {replicas: 11, selector: {matchLabels: {app: web11}}, template: {metadata: {labels: {app: web11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1792Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web11}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web11}}}]}}, nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web12}
spec: {replicas: 94, selector: {matchLabels: {app: web12}}, template: {metadata: {labels: {app: web12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web12}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web13}
spec: {replicas: 22, selector: {matchLabels: {app: web13}}, template: {metadata: {labels: {app: web13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web13}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web13}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web14}
spec: {replicas: 28, selector: {matchLabels: {app: web14}}, template: {metadata: {labels: {app: web14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web14}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web15}
spec: {replicas: 13, selector: {matchLabels: {app: web15}}, template: {metadata: {labels: {app: web15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 1280Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web16}
spec: {replicas: 1, selector: {matchLabels: {app: web16}}, template: {metadata: {labels: {app: web16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web17}
spec: {replicas: 15, selector: {matchLabels: {app: web17}}, template: {metadata: {labels: {app: web17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web17}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web18}
spec: {replicas: 9, selector: {matchLabels: {app: web18}}, template: {metadata: {labels: {app: web18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web18}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web19}
spec: {replicas: 49, selector: {matchLabels: {app: web19}}, template: {metadata: {labels: {app: web19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web19}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web20}
spec: {replicas: 34, selector: {matchLabels: {app: web20}}, template: {metadata: {labels: {app: web20}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web21}
spec: {replicas: 4, selector: {matchLabels: {app: web21}}, template: {metadata: {labels: {app: web21}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web21}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web22}
spec: {replicas: 55, selector: {matchLabels: {app: web22}}, template: {metadata: {labels: {app: web22}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 6, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web22}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web23}
spec: {replicas: 56, selector: {matchLabels: {app: web23}}, template: {metadata: {labels: {app: web23}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web23}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web24}
spec: {replicas: 43, selector: {matchLabels: {app: web24}}, template: {metadata: {labels: {app: web24}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web24}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web25}
spec: {replicas: 21, selector: {matchLabels: {app: web25}}, template: {metadata: {labels: {app: web25}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web25}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web26}
spec: {replicas: 41, selector: {matchLabels: {app: web26}}, template: {metadata: {labels: {app: web26}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web26}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web27}
spec: {replicas: 34, selector: {matchLabels: {app: web27}}, template: {metadata: {labels: {app: web27}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web27}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web28}
spec: {replicas: 5, selector: {matchLabels: {app: web28}}, template: {metadata: {labels: {app: web28}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web28}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web29}
spec: {replicas: 1, selector: {matchLabels: {app: web29}}, template: {metadata: {labels: {app: web29}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web30}
spec: {replicas: 6, selector: {matchLabels: {app: web30}}, template: {metadata: {labels: {app: web30}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web30}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web31}
spec: {replicas: 8, selector: {matchLabels: {app: web31}}, template: {metadata: {labels: {app: web31}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 5Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web31}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web32}
spec: {replicas: 16, selector: {matchLabels: {app: web32}}, template: {metadata: {labels: {app: web32}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web32}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web33}
spec: {replicas: 2, selector: {matchLabels: {app: web33}}, template: {metadata: {labels: {app: web33}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web33}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web34}
spec: {replicas: 19, selector: {matchLabels: {app: web34}}, template: {metadata: {labels: {app: web34}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web34}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web35}
spec: {replicas: 5, selector: {matchLabels: {app: web35}}, template: {metadata: {labels: {app: web35}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web35}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web36}
spec: {replicas: 18, selector: {matchLabels: {app: web36}}, template: {metadata: {labels: {app: web36}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web36}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web36}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web37}
spec: {replicas: 19, selector: {matchLabels: {app: web37}}, template: {metadata: {labels: {app: web37}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web38}
spec: {replicas: 5, selector: {matchLabels: {app: web38}}, template: {metadata: {labels: {app: web38}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web38}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web38}}}]}}, nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web39}
spec: {replicas: 14, selector: {matchLabels: {app: web39}}, template: {metadata: {labels: {app: web39}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web39}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web40}
spec: {replicas: 1, selector: {matchLabels: {app: web40}}, template: {metadata: {labels: {app: web40}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 64Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web41}
spec: {replicas: 8, selector: {matchLabels: {app: web41}}, template: {metadata: {labels: {app: web41}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web41}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web42}
spec: {replicas: 40, selector: {matchLabels: {app: web42}}, template: {metadata: {labels: {app: web42}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}, {maxSkew: 8, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web43}
spec: {replicas: 10, selector: {matchLabels: {app: web43}}, template: {metadata: {labels: {app: web43}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web43}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web44}
spec: {replicas: 9, selector: {matchLabels: {app: web44}}, template: {metadata: {labels: {app: web44}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web44}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web45}
spec: {replicas: 3, selector: {matchLabels: {app: web45}}, template: {metadata: {labels: {app: web45}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web45}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web45}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web46}
spec: {replicas: 5, selector: {matchLabels: {app: web46}}, template: {metadata: {labels: {app: web46}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 192Mi}}}], nodeSelector: {kubernetes.io/arch: amd64}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web47}
spec: {replicas: 17, selector: {matchLabels: {app: web47}}, template: {metadata: {labels: {app: web47}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web47}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web48}
spec: {replicas: 30, selector: {matchLabels: {app: web48}}, template: {metadata: {labels: {app: web48}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web48}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web49}
spec: {replicas: 60, selector: {matchLabels: {app: web49}}, template: {metadata: {labels: {app: web49}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web49}}}, {maxSkew: 12, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web49}}}]}}}
