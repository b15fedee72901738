# Written by bench-data/generate.py; do not edit.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}, {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}], expireAfter: Never}}}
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
spec: {replicas: 17, selector: {matchLabels: {app: web0}}, template: {metadata: {labels: {app: web0}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web0}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web1}
spec: {replicas: 13, selector: {matchLabels: {app: web1}}, template: {metadata: {labels: {app: web1}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 16Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web1}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web2}
spec: {replicas: 15, selector: {matchLabels: {app: web2}}, template: {metadata: {labels: {app: web2}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 200m, memory: 640Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web2}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web3}
spec: {replicas: 22, selector: {matchLabels: {app: web3}}, template: {metadata: {labels: {app: web3}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web3}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web4}
spec: {replicas: 13, selector: {matchLabels: {app: web4}}, template: {metadata: {labels: {app: web4}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web5}
spec: {replicas: 15, selector: {matchLabels: {app: web5}}, template: {metadata: {labels: {app: web5}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 384Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web5}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web6}
spec: {replicas: 19, selector: {matchLabels: {app: web6}}, template: {metadata: {labels: {app: web6}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 32Gi}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web7}
spec: {replicas: 6, selector: {matchLabels: {app: web7}}, template: {metadata: {labels: {app: web7}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web7}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web8}
spec: {replicas: 15, selector: {matchLabels: {app: web8}}, template: {metadata: {labels: {app: web8}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web8}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web9}
spec: {replicas: 18, selector: {matchLabels: {app: web9}}, template: {metadata: {labels: {app: web9}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web9}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web10}
spec: {replicas: 420, selector: {matchLabels: {app: web10}}, template: {metadata: {labels: {app: web10}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web10}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web11}
spec: {replicas: 34, selector: {matchLabels: {app: web11}}, template: {metadata: {labels: {app: web11}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web11}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web12}
spec: {replicas: 24, selector: {matchLabels: {app: web12}}, template: {metadata: {labels: {app: web12}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web12}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web13}
spec: {replicas: 41, selector: {matchLabels: {app: web13}}, template: {metadata: {labels: {app: web13}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web13}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web14}
spec: {replicas: 33, selector: {matchLabels: {app: web14}}, template: {metadata: {labels: {app: web14}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web14}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web15}
spec: {replicas: 71, selector: {matchLabels: {app: web15}}, template: {metadata: {labels: {app: web15}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web15}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web16}
spec: {replicas: 625, selector: {matchLabels: {app: web16}}, template: {metadata: {labels: {app: web16}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 128Mi}}}], topologySpreadConstraints: [{maxSkew: 41, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web16}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web17}
spec: {replicas: 44, selector: {matchLabels: {app: web17}}, template: {metadata: {labels: {app: web17}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web17}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web18}
spec: {replicas: 17, selector: {matchLabels: {app: web18}}, template: {metadata: {labels: {app: web18}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 320Mi}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web19}
spec: {replicas: 54, selector: {matchLabels: {app: web19}}, template: {metadata: {labels: {app: web19}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web19}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web20}
spec: {replicas: 21, selector: {matchLabels: {app: web20}}, template: {metadata: {labels: {app: web20}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web20}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web21}
spec: {replicas: 3, selector: {matchLabels: {app: web21}}, template: {metadata: {labels: {app: web21}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web21}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web22}
spec: {replicas: 20, selector: {matchLabels: {app: web22}}, template: {metadata: {labels: {app: web22}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web22}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web23}
spec: {replicas: 24, selector: {matchLabels: {app: web23}}, template: {metadata: {labels: {app: web23}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web23}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web24}
spec: {replicas: 11, selector: {matchLabels: {app: web24}}, template: {metadata: {labels: {app: web24}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web24}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web25}
spec: {replicas: 52, selector: {matchLabels: {app: web25}}, template: {metadata: {labels: {app: web25}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 12Gi}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web26}
spec: {replicas: 7, selector: {matchLabels: {app: web26}}, template: {metadata: {labels: {app: web26}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 750m, memory: 6Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web26}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web26}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web27}
spec: {replicas: 6, selector: {matchLabels: {app: web27}}, template: {metadata: {labels: {app: web27}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web27}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web27}}}]}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web28}
spec: {replicas: 12, selector: {matchLabels: {app: web28}}, template: {metadata: {labels: {app: web28}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web29}
spec: {replicas: 11, selector: {matchLabels: {app: web29}}, template: {metadata: {labels: {app: web29}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web29}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web29}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web30}
spec: {replicas: 36, selector: {matchLabels: {app: web30}}, template: {metadata: {labels: {app: web30}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web31}
spec: {replicas: 53, selector: {matchLabels: {app: web31}}, template: {metadata: {labels: {app: web31}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web31}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web32}
spec: {replicas: 6, selector: {matchLabels: {app: web32}}, template: {metadata: {labels: {app: web32}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web32}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web33}
spec: {replicas: 20, selector: {matchLabels: {app: web33}}, template: {metadata: {labels: {app: web33}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web33}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web34}
spec: {replicas: 4, selector: {matchLabels: {app: web34}}, template: {metadata: {labels: {app: web34}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web34}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web35}
spec: {replicas: 1, selector: {matchLabels: {app: web35}}, template: {metadata: {labels: {app: web35}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web36}
spec: {replicas: 13, selector: {matchLabels: {app: web36}}, template: {metadata: {labels: {app: web36}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web36}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web37}
spec: {replicas: 11, selector: {matchLabels: {app: web37}}, template: {metadata: {labels: {app: web37}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web37}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web38}
spec: {replicas: 17, selector: {matchLabels: {app: web38}}, template: {metadata: {labels: {app: web38}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web38}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web39}
spec: {replicas: 22, selector: {matchLabels: {app: web39}}, template: {metadata: {labels: {app: web39}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web39}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web40}
spec: {replicas: 30, selector: {matchLabels: {app: web40}}, template: {metadata: {labels: {app: web40}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web40}}}, {maxSkew: 3, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web40}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web41}
spec: {replicas: 47, selector: {matchLabels: {app: web41}}, template: {metadata: {labels: {app: web41}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web41}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web42}
spec: {replicas: 18, selector: {matchLabels: {app: web42}}, template: {metadata: {labels: {app: web42}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 1280Mi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}, {maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web42}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web43}
spec: {replicas: 29, selector: {matchLabels: {app: web43}}, template: {metadata: {labels: {app: web43}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web43}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web44}
spec: {replicas: 10, selector: {matchLabels: {app: web44}}, template: {metadata: {labels: {app: web44}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 300m, memory: 320Mi}}}], topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web44}}}], nodeSelector: {karpenter.sh/capacity-type: on-demand}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job0}
spec: {parallelism: 10, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job1}
spec: {parallelism: 33, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job2}
spec: {parallelism: 33, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job3}
spec: {parallelism: 50, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job4}
spec: {parallelism: 792, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job5}
spec: {parallelism: 33, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job6}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job7}
spec: {parallelism: 18, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job8}
spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job9}
spec: {parallelism: 32, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job10}
spec: {parallelism: 47, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job11}
spec: {parallelism: 29, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job12}
spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job13}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job14}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job15}
spec: {parallelism: 6, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job16}
spec: {parallelism: 4, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job17}
spec: {parallelism: 172, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job18}
spec: {parallelism: 174, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job19}
spec: {parallelism: 207, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job20}
spec: {parallelism: 20, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job21}
spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job22}
spec: {parallelism: 33, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job23}
spec: {parallelism: 6, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job24}
spec: {parallelism: 198, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job25}
spec: {parallelism: 64, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job26}
spec: {parallelism: 6, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job27}
spec: {parallelism: 117, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job28}
spec: {parallelism: 106, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job29}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job30}
spec: {parallelism: 11, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job31}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job32}
spec: {parallelism: 106, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job33}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job34}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job35}
spec: {parallelism: 28, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job36}
spec: {parallelism: 21, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job37}
spec: {parallelism: 21, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job38}
spec: {parallelism: 400, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job39}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job40}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job41}
spec: {parallelism: 35, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job42}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job43}
spec: {parallelism: 114, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job44}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
