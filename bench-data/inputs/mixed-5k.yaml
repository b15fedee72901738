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
metadata: {name: plain0}
spec: {replicas: 221, selector: {matchLabels: {app: plain0}}, template: {metadata: {labels: {app: plain0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 192Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain1}
spec: {replicas: 19, selector: {matchLabels: {app: plain1}}, template: {metadata: {labels: {app: plain1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain2}
spec: {replicas: 13, selector: {matchLabels: {app: plain2}}, template: {metadata: {labels: {app: plain2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain3}
spec: {replicas: 30, selector: {matchLabels: {app: plain3}}, template: {metadata: {labels: {app: plain3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain4}
spec: {replicas: 34, selector: {matchLabels: {app: plain4}}, template: {metadata: {labels: {app: plain4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain5}
spec: {replicas: 83, selector: {matchLabels: {app: plain5}}, template: {metadata: {labels: {app: plain5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain6}
spec: {replicas: 107, selector: {matchLabels: {app: plain6}}, template: {metadata: {labels: {app: plain6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain7}
spec: {replicas: 2, selector: {matchLabels: {app: plain7}}, template: {metadata: {labels: {app: plain7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain8}
spec: {replicas: 43, selector: {matchLabels: {app: plain8}}, template: {metadata: {labels: {app: plain8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 640Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain9}
spec: {replicas: 6, selector: {matchLabels: {app: plain9}}, template: {metadata: {labels: {app: plain9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain10}
spec: {replicas: 118, selector: {matchLabels: {app: plain10}}, template: {metadata: {labels: {app: plain10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain11}
spec: {replicas: 21, selector: {matchLabels: {app: plain11}}, template: {metadata: {labels: {app: plain11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain12}
spec: {replicas: 30, selector: {matchLabels: {app: plain12}}, template: {metadata: {labels: {app: plain12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 832Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain13}
spec: {replicas: 27, selector: {matchLabels: {app: plain13}}, template: {metadata: {labels: {app: plain13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain14}
spec: {replicas: 11, selector: {matchLabels: {app: plain14}}, template: {metadata: {labels: {app: plain14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain15}
spec: {replicas: 13, selector: {matchLabels: {app: plain15}}, template: {metadata: {labels: {app: plain15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain16}
spec: {replicas: 28, selector: {matchLabels: {app: plain16}}, template: {metadata: {labels: {app: plain16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 128Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain17}
spec: {replicas: 194, selector: {matchLabels: {app: plain17}}, template: {metadata: {labels: {app: plain17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread0}
spec: {replicas: 18, selector: {matchLabels: {app: zonespread0}}, template: {metadata: {labels: {app: zonespread0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread0}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread1}
spec: {replicas: 3, selector: {matchLabels: {app: zonespread1}}, template: {metadata: {labels: {app: zonespread1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread1}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread2}
spec: {replicas: 27, selector: {matchLabels: {app: zonespread2}}, template: {metadata: {labels: {app: zonespread2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread2}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread3}
spec: {replicas: 15, selector: {matchLabels: {app: zonespread3}}, template: {metadata: {labels: {app: zonespread3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread4}
spec: {replicas: 12, selector: {matchLabels: {app: zonespread4}}, template: {metadata: {labels: {app: zonespread4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread4}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread5}
spec: {replicas: 16, selector: {matchLabels: {app: zonespread5}}, template: {metadata: {labels: {app: zonespread5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 12Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread5}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread6}
spec: {replicas: 59, selector: {matchLabels: {app: zonespread6}}, template: {metadata: {labels: {app: zonespread6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread6}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread7}
spec: {replicas: 56, selector: {matchLabels: {app: zonespread7}}, template: {metadata: {labels: {app: zonespread7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread7}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread8}
spec: {replicas: 109, selector: {matchLabels: {app: zonespread8}}, template: {metadata: {labels: {app: zonespread8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread8}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread9}
spec: {replicas: 48, selector: {matchLabels: {app: zonespread9}}, template: {metadata: {labels: {app: zonespread9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread9}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread10}
spec: {replicas: 38, selector: {matchLabels: {app: zonespread10}}, template: {metadata: {labels: {app: zonespread10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread10}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread11}
spec: {replicas: 12, selector: {matchLabels: {app: zonespread11}}, template: {metadata: {labels: {app: zonespread11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 2560Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread12}
spec: {replicas: 49, selector: {matchLabels: {app: zonespread12}}, template: {metadata: {labels: {app: zonespread12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread12}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread13}
spec: {replicas: 57, selector: {matchLabels: {app: zonespread13}}, template: {metadata: {labels: {app: zonespread13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread13}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread14}
spec: {replicas: 197, selector: {matchLabels: {app: zonespread14}}, template: {metadata: {labels: {app: zonespread14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread14}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread15}
spec: {replicas: 52, selector: {matchLabels: {app: zonespread15}}, template: {metadata: {labels: {app: zonespread15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread16}
spec: {replicas: 154, selector: {matchLabels: {app: zonespread16}}, template: {metadata: {labels: {app: zonespread16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread16}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonespread17}
spec: {replicas: 78, selector: {matchLabels: {app: zonespread17}}, template: {metadata: {labels: {app: zonespread17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonespread17}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread0}
spec: {replicas: 87, selector: {matchLabels: {app: hostspread0}}, template: {metadata: {labels: {app: hostspread0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread0}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread1}
spec: {replicas: 32, selector: {matchLabels: {app: hostspread1}}, template: {metadata: {labels: {app: hostspread1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread1}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread2}
spec: {replicas: 2, selector: {matchLabels: {app: hostspread2}}, template: {metadata: {labels: {app: hostspread2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread2}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread3}
spec: {replicas: 3, selector: {matchLabels: {app: hostspread3}}, template: {metadata: {labels: {app: hostspread3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread4}
spec: {replicas: 23, selector: {matchLabels: {app: hostspread4}}, template: {metadata: {labels: {app: hostspread4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread4}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread5}
spec: {replicas: 118, selector: {matchLabels: {app: hostspread5}}, template: {metadata: {labels: {app: hostspread5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread5}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread6}
spec: {replicas: 62, selector: {matchLabels: {app: hostspread6}}, template: {metadata: {labels: {app: hostspread6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread6}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread7}
spec: {replicas: 24, selector: {matchLabels: {app: hostspread7}}, template: {metadata: {labels: {app: hostspread7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread7}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread8}
spec: {replicas: 11, selector: {matchLabels: {app: hostspread8}}, template: {metadata: {labels: {app: hostspread8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread8}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread9}
spec: {replicas: 6, selector: {matchLabels: {app: hostspread9}}, template: {metadata: {labels: {app: hostspread9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread9}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread10}
spec: {replicas: 41, selector: {matchLabels: {app: hostspread10}}, template: {metadata: {labels: {app: hostspread10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread10}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread11}
spec: {replicas: 39, selector: {matchLabels: {app: hostspread11}}, template: {metadata: {labels: {app: hostspread11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread12}
spec: {replicas: 316, selector: {matchLabels: {app: hostspread12}}, template: {metadata: {labels: {app: hostspread12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread12}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread13}
spec: {replicas: 9, selector: {matchLabels: {app: hostspread13}}, template: {metadata: {labels: {app: hostspread13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread13}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread14}
spec: {replicas: 118, selector: {matchLabels: {app: hostspread14}}, template: {metadata: {labels: {app: hostspread14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread14}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread15}
spec: {replicas: 69, selector: {matchLabels: {app: hostspread15}}, template: {metadata: {labels: {app: hostspread15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 5, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread16}
spec: {replicas: 7, selector: {matchLabels: {app: hostspread16}}, template: {metadata: {labels: {app: hostspread16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 5, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread16}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hostspread17}
spec: {replicas: 33, selector: {matchLabels: {app: hostspread17}}, template: {metadata: {labels: {app: hostspread17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hostspread17}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together0}
spec: {replicas: 16, selector: {matchLabels: {app: together0}}, template: {metadata: {labels: {app: together0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together0}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together1}
spec: {replicas: 195, selector: {matchLabels: {app: together1}}, template: {metadata: {labels: {app: together1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 640Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together1}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together2}
spec: {replicas: 19, selector: {matchLabels: {app: together2}}, template: {metadata: {labels: {app: together2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 4Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together2}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together3}
spec: {replicas: 3, selector: {matchLabels: {app: together3}}, template: {metadata: {labels: {app: together3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together3}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together4}
spec: {replicas: 22, selector: {matchLabels: {app: together4}}, template: {metadata: {labels: {app: together4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 320Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together4}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together5}
spec: {replicas: 1, selector: {matchLabels: {app: together5}}, template: {metadata: {labels: {app: together5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together5}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together6}
spec: {replicas: 48, selector: {matchLabels: {app: together6}}, template: {metadata: {labels: {app: together6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together6}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together7}
spec: {replicas: 55, selector: {matchLabels: {app: together7}}, template: {metadata: {labels: {app: together7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 128Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together7}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together8}
spec: {replicas: 48, selector: {matchLabels: {app: together8}}, template: {metadata: {labels: {app: together8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together8}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together9}
spec: {replicas: 4, selector: {matchLabels: {app: together9}}, template: {metadata: {labels: {app: together9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 128Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together9}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together10}
spec: {replicas: 5, selector: {matchLabels: {app: together10}}, template: {metadata: {labels: {app: together10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together10}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together11}
spec: {replicas: 29, selector: {matchLabels: {app: together11}}, template: {metadata: {labels: {app: together11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together11}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together12}
spec: {replicas: 238, selector: {matchLabels: {app: together12}}, template: {metadata: {labels: {app: together12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together12}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together13}
spec: {replicas: 34, selector: {matchLabels: {app: together13}}, template: {metadata: {labels: {app: together13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together13}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together14}
spec: {replicas: 40, selector: {matchLabels: {app: together14}}, template: {metadata: {labels: {app: together14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together14}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together15}
spec: {replicas: 4, selector: {matchLabels: {app: together15}}, template: {metadata: {labels: {app: together15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together15}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together16}
spec: {replicas: 78, selector: {matchLabels: {app: together16}}, template: {metadata: {labels: {app: together16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together16}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: together17}
spec: {replicas: 161, selector: {matchLabels: {app: together17}}, template: {metadata: {labels: {app: together17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: together17}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart0}
spec: {replicas: 204, selector: {matchLabels: {app: apart0}}, template: {metadata: {labels: {app: apart0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart0}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart1}
spec: {replicas: 6, selector: {matchLabels: {app: apart1}}, template: {metadata: {labels: {app: apart1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart1}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart2}
spec: {replicas: 34, selector: {matchLabels: {app: apart2}}, template: {metadata: {labels: {app: apart2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 384Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart2}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart3}
spec: {replicas: 28, selector: {matchLabels: {app: apart3}}, template: {metadata: {labels: {app: apart3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 1536Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart3}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart4}
spec: {replicas: 388, selector: {matchLabels: {app: apart4}}, template: {metadata: {labels: {app: apart4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart4}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart5}
spec: {replicas: 49, selector: {matchLabels: {app: apart5}}, template: {metadata: {labels: {app: apart5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 320Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart5}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart6}
spec: {replicas: 31, selector: {matchLabels: {app: apart6}}, template: {metadata: {labels: {app: apart6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart6}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart7}
spec: {replicas: 4, selector: {matchLabels: {app: apart7}}, template: {metadata: {labels: {app: apart7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart7}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart8}
spec: {replicas: 28, selector: {matchLabels: {app: apart8}}, template: {metadata: {labels: {app: apart8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart8}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart9}
spec: {replicas: 87, selector: {matchLabels: {app: apart9}}, template: {metadata: {labels: {app: apart9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 4Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart9}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart10}
spec: {replicas: 6, selector: {matchLabels: {app: apart10}}, template: {metadata: {labels: {app: apart10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 1536Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart10}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart11}
spec: {replicas: 11, selector: {matchLabels: {app: apart11}}, template: {metadata: {labels: {app: apart11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 50m, memory: 128Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart11}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart12}
spec: {replicas: 1, selector: {matchLabels: {app: apart12}}, template: {metadata: {labels: {app: apart12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart12}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart13}
spec: {replicas: 23, selector: {matchLabels: {app: apart13}}, template: {metadata: {labels: {app: apart13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 192Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart13}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart14}
spec: {replicas: 9, selector: {matchLabels: {app: apart14}}, template: {metadata: {labels: {app: apart14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 128Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart14}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart15}
spec: {replicas: 22, selector: {matchLabels: {app: apart15}}, template: {metadata: {labels: {app: apart15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart15}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart16}
spec: {replicas: 37, selector: {matchLabels: {app: apart16}}, template: {metadata: {labels: {app: apart16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart16}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart17}
spec: {replicas: 32, selector: {matchLabels: {app: apart17}}, template: {metadata: {labels: {app: apart17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart17}}}]}}}}}
