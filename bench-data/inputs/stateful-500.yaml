# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r, i]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["3"]}], expireAfter: Never}}}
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
kind: StatefulSet
metadata: {name: db0}
spec: {replicas: 18, selector: {matchLabels: {app: db0}}, template: {metadata: {labels: {app: db0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db0}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db1}
spec: {replicas: 3, selector: {matchLabels: {app: db1}}, template: {metadata: {labels: {app: db1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db1}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db2}
spec: {replicas: 6, selector: {matchLabels: {app: db2}}, template: {metadata: {labels: {app: db2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db2}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db2}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db3}
spec: {replicas: 4, selector: {matchLabels: {app: db3}}, template: {metadata: {labels: {app: db3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 12Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db3}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db3}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db4}
spec: {replicas: 9, selector: {matchLabels: {app: db4}}, template: {metadata: {labels: {app: db4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 48Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db4}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db5}
spec: {replicas: 5, selector: {matchLabels: {app: db5}}, template: {metadata: {labels: {app: db5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db5}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db6}
spec: {replicas: 11, selector: {matchLabels: {app: db6}}, template: {metadata: {labels: {app: db6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db7}
spec: {replicas: 6, selector: {matchLabels: {app: db7}}, template: {metadata: {labels: {app: db7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db7}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db7}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db8}
spec: {replicas: 24, selector: {matchLabels: {app: db8}}, template: {metadata: {labels: {app: db8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 32Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db8}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db9}
spec: {replicas: 3, selector: {matchLabels: {app: db9}}, template: {metadata: {labels: {app: db9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db9}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db9}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db10}
spec: {replicas: 16, selector: {matchLabels: {app: db10}}, template: {metadata: {labels: {app: db10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 32Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db10}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db11}
spec: {replicas: 7, selector: {matchLabels: {app: db11}}, template: {metadata: {labels: {app: db11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db12}
spec: {replicas: 4, selector: {matchLabels: {app: db12}}, template: {metadata: {labels: {app: db12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db13}
spec: {replicas: 46, selector: {matchLabels: {app: db13}}, template: {metadata: {labels: {app: db13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db13}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db14}
spec: {replicas: 12, selector: {matchLabels: {app: db14}}, template: {metadata: {labels: {app: db14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db14}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db15}
spec: {replicas: 16, selector: {matchLabels: {app: db15}}, template: {metadata: {labels: {app: db15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db15}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db16}
spec: {replicas: 4, selector: {matchLabels: {app: db16}}, template: {metadata: {labels: {app: db16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db16}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db17}
spec: {replicas: 8, selector: {matchLabels: {app: db17}}, template: {metadata: {labels: {app: db17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db17}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db18}
spec: {replicas: 18, selector: {matchLabels: {app: db18}}, template: {metadata: {labels: {app: db18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db18}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 200Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db19}
spec: {replicas: 6, selector: {matchLabels: {app: db19}}, template: {metadata: {labels: {app: db19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db20}
spec: {replicas: 15, selector: {matchLabels: {app: db20}}, template: {metadata: {labels: {app: db20}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db20}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db21}
spec: {replicas: 5, selector: {matchLabels: {app: db21}}, template: {metadata: {labels: {app: db21}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db21}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 1000Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db22}
spec: {replicas: 5, selector: {matchLabels: {app: db22}}, template: {metadata: {labels: {app: db22}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db22}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db23}
spec: {replicas: 20, selector: {matchLabels: {app: db23}}, template: {metadata: {labels: {app: db23}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db23}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db24}
spec: {replicas: 5, selector: {matchLabels: {app: db24}}, template: {metadata: {labels: {app: db24}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db24}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db25}
spec: {replicas: 3, selector: {matchLabels: {app: db25}}, template: {metadata: {labels: {app: db25}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1536Mi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db26}
spec: {replicas: 13, selector: {matchLabels: {app: db26}}, template: {metadata: {labels: {app: db26}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db27}
spec: {replicas: 13, selector: {matchLabels: {app: db27}}, template: {metadata: {labels: {app: db27}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 24Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db27}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db28}
spec: {replicas: 13, selector: {matchLabels: {app: db28}}, template: {metadata: {labels: {app: db28}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db29}
spec: {replicas: 4, selector: {matchLabels: {app: db29}}, template: {metadata: {labels: {app: db29}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1536Mi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db30}
spec: {replicas: 4, selector: {matchLabels: {app: db30}}, template: {metadata: {labels: {app: db30}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db30}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db31}
spec: {replicas: 11, selector: {matchLabels: {app: db31}}, template: {metadata: {labels: {app: db31}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 32Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db32}
spec: {replicas: 28, selector: {matchLabels: {app: db32}}, template: {metadata: {labels: {app: db32}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db32}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db33}
spec: {replicas: 6, selector: {matchLabels: {app: db33}}, template: {metadata: {labels: {app: db33}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db33}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db34}
spec: {replicas: 18, selector: {matchLabels: {app: db34}}, template: {metadata: {labels: {app: db34}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db35}
spec: {replicas: 29, selector: {matchLabels: {app: db35}}, template: {metadata: {labels: {app: db35}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db35}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db36}
spec: {replicas: 15, selector: {matchLabels: {app: db36}}, template: {metadata: {labels: {app: db36}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db37}
spec: {replicas: 6, selector: {matchLabels: {app: db37}}, template: {metadata: {labels: {app: db37}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db37}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db38}
spec: {replicas: 11, selector: {matchLabels: {app: db38}}, template: {metadata: {labels: {app: db38}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db39}
spec: {replicas: 7, selector: {matchLabels: {app: db39}}, template: {metadata: {labels: {app: db39}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db39}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db40}
spec: {replicas: 6, selector: {matchLabels: {app: db40}}, template: {metadata: {labels: {app: db40}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db40}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db40}}}]}}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 1000Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db41}
spec: {replicas: 11, selector: {matchLabels: {app: db41}}, template: {metadata: {labels: {app: db41}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db41}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 1000Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db42}
spec: {replicas: 13, selector: {matchLabels: {app: db42}}, template: {metadata: {labels: {app: db42}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db42}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db43}
spec: {replicas: 13, selector: {matchLabels: {app: db43}}, template: {metadata: {labels: {app: db43}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db43}}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}}}, {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}}}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: topolvm.io
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db1-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db1-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db1-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}, volumeName: data-db1-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db1-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db1-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db1-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}, volumeName: data-db1-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db1-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db1-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db1-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 20Gi}}, volumeName: data-db1-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db12-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db12-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db12-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db12-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db12-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db12-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db12-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db12-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db12-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db12-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db12-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db12-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db12-3}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db12-3}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db12-3}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db12-3}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-3}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-3}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-3}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-3}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-4}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-4}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-4}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-4}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db19-5}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 200Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db19-5}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db19-5}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 200Gi}}, volumeName: data-db19-5}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db29-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db29-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db29-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db29-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db29-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db29-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db29-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db29-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db29-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db29-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db29-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db29-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db29-3}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db29-3}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db29-3}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 50Gi}}, volumeName: data-db29-3}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-3}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-3}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-3}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-3}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-4}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-4}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-4}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-4}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db37-5}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db37-5}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db37-5}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 100Gi}}, volumeName: data-db37-5}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-0}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-0}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-0}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-1}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-1}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-2}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-2}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-2}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-3}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-3}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-3}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-3}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-4}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-4}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-4}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-4}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-5}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-5}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-5}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-5}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data-db39-6}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 500Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-data-db39-6}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db39-6}
spec: {accessModes: [ReadWriteOnce], storageClassName: gp3, resources: {requests: {storage: 500Gi}}, volumeName: data-db39-6}
