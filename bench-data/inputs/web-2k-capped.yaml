# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}, {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}], expireAfter: Never}}}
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
spec: {replicas: 11, selector: {matchLabels: {app: web0}}, template: {metadata: {labels: {app: web0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web0}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web1}
spec: {replicas: 13, selector: {matchLabels: {app: web1}}, template: {metadata: {labels: {app: web1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 3Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web2}
spec: {replicas: 8, selector: {matchLabels: {app: web2}}, template: {metadata: {labels: {app: web2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web2}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web3}
spec: {replicas: 19, selector: {matchLabels: {app: web3}}, template: {metadata: {labels: {app: web3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1280Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web4}
spec: {replicas: 14, selector: {matchLabels: {app: web4}}, template: {metadata: {labels: {app: web4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web5}
spec: {replicas: 57, selector: {matchLabels: {app: web5}}, template: {metadata: {labels: {app: web5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web6}
spec: {replicas: 33, selector: {matchLabels: {app: web6}}, template: {metadata: {labels: {app: web6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web7}
spec: {replicas: 42, selector: {matchLabels: {app: web7}}, template: {metadata: {labels: {app: web7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web7}}}, {maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web7}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web8}
spec: {replicas: 13, selector: {matchLabels: {app: web8}}, template: {metadata: {labels: {app: web8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web8}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web9}
spec: {replicas: 17, selector: {matchLabels: {app: web9}}, template: {metadata: {labels: {app: web9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web9}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web9}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web10}
spec: {replicas: 12, selector: {matchLabels: {app: web10}}, template: {metadata: {labels: {app: web10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web10}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web11}
spec: {replicas: 19, selector: {matchLabels: {app: web11}}, template: {metadata: {labels: {app: web11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web12}
spec: {replicas: 102, selector: {matchLabels: {app: web12}}, template: {metadata: {labels: {app: web12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 64Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web13}
spec: {replicas: 8, selector: {matchLabels: {app: web13}}, template: {metadata: {labels: {app: web13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web14}
spec: {replicas: 25, selector: {matchLabels: {app: web14}}, template: {metadata: {labels: {app: web14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web14}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web15}
spec: {replicas: 4, selector: {matchLabels: {app: web15}}, template: {metadata: {labels: {app: web15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web16}
spec: {replicas: 36, selector: {matchLabels: {app: web16}}, template: {metadata: {labels: {app: web16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web16}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web17}
spec: {replicas: 11, selector: {matchLabels: {app: web17}}, template: {metadata: {labels: {app: web17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web17}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web18}
spec: {replicas: 1, selector: {matchLabels: {app: web18}}, template: {metadata: {labels: {app: web18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 192Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web19}
spec: {replicas: 7, selector: {matchLabels: {app: web19}}, template: {metadata: {labels: {app: web19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web19}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web20}
spec: {replicas: 23, selector: {matchLabels: {app: web20}}, template: {metadata: {labels: {app: web20}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web20}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web20}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web21}
spec: {replicas: 16, selector: {matchLabels: {app: web21}}, template: {metadata: {labels: {app: web21}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web21}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web22}
spec: {replicas: 31, selector: {matchLabels: {app: web22}}, template: {metadata: {labels: {app: web22}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web22}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web23}
spec: {replicas: 22, selector: {matchLabels: {app: web23}}, template: {metadata: {labels: {app: web23}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1280Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web24}
spec: {replicas: 10, selector: {matchLabels: {app: web24}}, template: {metadata: {labels: {app: web24}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web24}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web24}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web25}
spec: {replicas: 39, selector: {matchLabels: {app: web25}}, template: {metadata: {labels: {app: web25}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web25}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web26}
spec: {replicas: 7, selector: {matchLabels: {app: web26}}, template: {metadata: {labels: {app: web26}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web26}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web26}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web27}
spec: {replicas: 5, selector: {matchLabels: {app: web27}}, template: {metadata: {labels: {app: web27}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web28}
spec: {replicas: 10, selector: {matchLabels: {app: web28}}, template: {metadata: {labels: {app: web28}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web28}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web28}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web29}
spec: {replicas: 7, selector: {matchLabels: {app: web29}}, template: {metadata: {labels: {app: web29}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web29}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web30}
spec: {replicas: 3, selector: {matchLabels: {app: web30}}, template: {metadata: {labels: {app: web30}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web30}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web31}
spec: {replicas: 89, selector: {matchLabels: {app: web31}}, template: {metadata: {labels: {app: web31}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web31}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web32}
spec: {replicas: 78, selector: {matchLabels: {app: web32}}, template: {metadata: {labels: {app: web32}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web32}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web33}
spec: {replicas: 13, selector: {matchLabels: {app: web33}}, template: {metadata: {labels: {app: web33}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web33}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web33}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web34}
spec: {replicas: 12, selector: {matchLabels: {app: web34}}, template: {metadata: {labels: {app: web34}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web34}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web35}
spec: {replicas: 2, selector: {matchLabels: {app: web35}}, template: {metadata: {labels: {app: web35}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web35}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web36}
spec: {replicas: 32, selector: {matchLabels: {app: web36}}, template: {metadata: {labels: {app: web36}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web37}
spec: {replicas: 10, selector: {matchLabels: {app: web37}}, template: {metadata: {labels: {app: web37}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web37}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web38}
spec: {replicas: 17, selector: {matchLabels: {app: web38}}, template: {metadata: {labels: {app: web38}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web39}
spec: {replicas: 62, selector: {matchLabels: {app: web39}}, template: {metadata: {labels: {app: web39}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 1280Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web40}
spec: {replicas: 15, selector: {matchLabels: {app: web40}}, template: {metadata: {labels: {app: web40}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web40}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web41}
spec: {replicas: 4, selector: {matchLabels: {app: web41}}, template: {metadata: {labels: {app: web41}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web41}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web42}
spec: {replicas: 19, selector: {matchLabels: {app: web42}}, template: {metadata: {labels: {app: web42}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}, {maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web43}
spec: {replicas: 7, selector: {matchLabels: {app: web43}}, template: {metadata: {labels: {app: web43}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 3Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web44}
spec: {replicas: 62, selector: {matchLabels: {app: web44}}, template: {metadata: {labels: {app: web44}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web44}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web45}
spec: {replicas: 34, selector: {matchLabels: {app: web45}}, template: {metadata: {labels: {app: web45}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web45}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web46}
spec: {replicas: 12, selector: {matchLabels: {app: web46}}, template: {metadata: {labels: {app: web46}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web47}
spec: {replicas: 22, selector: {matchLabels: {app: web47}}, template: {metadata: {labels: {app: web47}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 64Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web47}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web47}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web48}
spec: {replicas: 1, selector: {matchLabels: {app: web48}}, template: {metadata: {labels: {app: web48}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web49}
spec: {replicas: 48, selector: {matchLabels: {app: web49}}, template: {metadata: {labels: {app: web49}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web50}
spec: {replicas: 12, selector: {matchLabels: {app: web50}}, template: {metadata: {labels: {app: web50}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web50}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web51}
spec: {replicas: 31, selector: {matchLabels: {app: web51}}, template: {metadata: {labels: {app: web51}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web51}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web52}
spec: {replicas: 23, selector: {matchLabels: {app: web52}}, template: {metadata: {labels: {app: web52}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web52}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web53}
spec: {replicas: 34, selector: {matchLabels: {app: web53}}, template: {metadata: {labels: {app: web53}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web53}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web54}
spec: {replicas: 6, selector: {matchLabels: {app: web54}}, template: {metadata: {labels: {app: web54}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 1536Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web55}
spec: {replicas: 6, selector: {matchLabels: {app: web55}}, template: {metadata: {labels: {app: web55}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web56}
spec: {replicas: 8, selector: {matchLabels: {app: web56}}, template: {metadata: {labels: {app: web56}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web56}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web57}
spec: {replicas: 18, selector: {matchLabels: {app: web57}}, template: {metadata: {labels: {app: web57}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web57}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web58}
spec: {replicas: 25, selector: {matchLabels: {app: web58}}, template: {metadata: {labels: {app: web58}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web58}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web59}
spec: {replicas: 17, selector: {matchLabels: {app: web59}}, template: {metadata: {labels: {app: web59}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web59}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web60}
spec: {replicas: 58, selector: {matchLabels: {app: web60}}, template: {metadata: {labels: {app: web60}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web61}
spec: {replicas: 5, selector: {matchLabels: {app: web61}}, template: {metadata: {labels: {app: web61}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web61}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web62}
spec: {replicas: 6, selector: {matchLabels: {app: web62}}, template: {metadata: {labels: {app: web62}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web62}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web63}
spec: {replicas: 26, selector: {matchLabels: {app: web63}}, template: {metadata: {labels: {app: web63}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web63}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web64}
spec: {replicas: 55, selector: {matchLabels: {app: web64}}, template: {metadata: {labels: {app: web64}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web65}
spec: {replicas: 6, selector: {matchLabels: {app: web65}}, template: {metadata: {labels: {app: web65}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web65}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web65}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web66}
spec: {replicas: 4, selector: {matchLabels: {app: web66}}, template: {metadata: {labels: {app: web66}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web66}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web67}
spec: {replicas: 2, selector: {matchLabels: {app: web67}}, template: {metadata: {labels: {app: web67}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web67}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web68}
spec: {replicas: 39, selector: {matchLabels: {app: web68}}, template: {metadata: {labels: {app: web68}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web68}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web68}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web69}
spec: {replicas: 7, selector: {matchLabels: {app: web69}}, template: {metadata: {labels: {app: web69}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web69}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web69}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web70}
spec: {replicas: 34, selector: {matchLabels: {app: web70}}, template: {metadata: {labels: {app: web70}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web70}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web71}
spec: {replicas: 20, selector: {matchLabels: {app: web71}}, template: {metadata: {labels: {app: web71}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web71}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web72}
spec: {replicas: 32, selector: {matchLabels: {app: web72}}, template: {metadata: {labels: {app: web72}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web73}
spec: {replicas: 9, selector: {matchLabels: {app: web73}}, template: {metadata: {labels: {app: web73}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web73}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web74}
spec: {replicas: 2, selector: {matchLabels: {app: web74}}, template: {metadata: {labels: {app: web74}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web74}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web75}
spec: {replicas: 14, selector: {matchLabels: {app: web75}}, template: {metadata: {labels: {app: web75}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web75}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web76}
spec: {replicas: 152, selector: {matchLabels: {app: web76}}, template: {metadata: {labels: {app: web76}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 2560Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web76}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web77}
spec: {replicas: 20, selector: {matchLabels: {app: web77}}, template: {metadata: {labels: {app: web77}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web78}
spec: {replicas: 1, selector: {matchLabels: {app: web78}}, template: {metadata: {labels: {app: web78}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web79}
spec: {replicas: 4, selector: {matchLabels: {app: web79}}, template: {metadata: {labels: {app: web79}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web79}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web80}
spec: {replicas: 4, selector: {matchLabels: {app: web80}}, template: {metadata: {labels: {app: web80}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web80}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web81}
spec: {replicas: 13, selector: {matchLabels: {app: web81}}, template: {metadata: {labels: {app: web81}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web81}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web82}
spec: {replicas: 5, selector: {matchLabels: {app: web82}}, template: {metadata: {labels: {app: web82}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web82}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web83}
spec: {replicas: 32, selector: {matchLabels: {app: web83}}, template: {metadata: {labels: {app: web83}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web84}
spec: {replicas: 18, selector: {matchLabels: {app: web84}}, template: {metadata: {labels: {app: web84}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web84}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web84}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web85}
spec: {replicas: 50, selector: {matchLabels: {app: web85}}, template: {metadata: {labels: {app: web85}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 2560Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web85}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web86}
spec: {replicas: 7, selector: {matchLabels: {app: web86}}, template: {metadata: {labels: {app: web86}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web86}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web87}
spec: {replicas: 3, selector: {matchLabels: {app: web87}}, template: {metadata: {labels: {app: web87}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web88}
spec: {replicas: 15, selector: {matchLabels: {app: web88}}, template: {metadata: {labels: {app: web88}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 12Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web88}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web89}
spec: {replicas: 13, selector: {matchLabels: {app: web89}}, template: {metadata: {labels: {app: web89}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web89}}}]}}}
