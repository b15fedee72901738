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
apiVersion: batch/v1
kind: Job
metadata: {name: job0}
spec: {parallelism: 10, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job1}
spec: {parallelism: 18, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job2}
spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job3}
spec: {parallelism: 72, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job4}
spec: {parallelism: 21, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job5}
spec: {parallelism: 36, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job6}
spec: {parallelism: 423, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job7}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job8}
spec: {parallelism: 106, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job9}
spec: {parallelism: 9, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job10}
spec: {parallelism: 77, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job11}
spec: {parallelism: 133, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job12}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job13}
spec: {parallelism: 84, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job14}
spec: {parallelism: 24, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job15}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job16}
spec: {parallelism: 27, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job17}
spec: {parallelism: 1441, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job18}
spec: {parallelism: 99, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job19}
spec: {parallelism: 65, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job20}
spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job21}
spec: {parallelism: 156, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job22}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job23}
spec: {parallelism: 22, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job24}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job25}
spec: {parallelism: 237, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job26}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job27}
spec: {parallelism: 109, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job28}
spec: {parallelism: 42, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job29}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job30}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job31}
spec: {parallelism: 28, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job32}
spec: {parallelism: 25, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job33}
spec: {parallelism: 29, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job34}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job35}
spec: {parallelism: 72, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job36}
spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job37}
spec: {parallelism: 61, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job38}
spec: {parallelism: 29, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job39}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 32Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job40}
spec: {parallelism: 29, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job41}
spec: {parallelism: 11, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job42}
spec: {parallelism: 50, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job43}
spec: {parallelism: 14, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job44}
spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job45}
spec: {parallelism: 6, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job46}
spec: {parallelism: 309, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job47}
spec: {parallelism: 52, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job48}
spec: {parallelism: 456, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job49}
spec: {parallelism: 99, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 9Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job50}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job51}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job52}
spec: {parallelism: 63, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job53}
spec: {parallelism: 82, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job54}
spec: {parallelism: 66, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job55}
spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job56}
spec: {parallelism: 169, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job57}
spec: {parallelism: 99, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job58}
spec: {parallelism: 226, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job59}
spec: {parallelism: 52, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job60}
spec: {parallelism: 123, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job61}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job62}
spec: {parallelism: 15, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job63}
spec: {parallelism: 43, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job64}
spec: {parallelism: 43, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job65}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job66}
spec: {parallelism: 1489, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job67}
spec: {parallelism: 13, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job68}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job69}
spec: {parallelism: 6, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job70}
spec: {parallelism: 36, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job71}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 32Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job72}
spec: {parallelism: 37, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 9Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job73}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job74}
spec: {parallelism: 110, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job75}
spec: {parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job76}
spec: {parallelism: 637, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job77}
spec: {parallelism: 13, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 36Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job78}
spec: {parallelism: 51, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job79}
spec: {parallelism: 35, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job80}
spec: {parallelism: 41, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job81}
spec: {parallelism: 20, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 64Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job82}
spec: {parallelism: 304, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job83}
spec: {parallelism: 297, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job84}
spec: {parallelism: 178, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job85}
spec: {parallelism: 305, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job86}
spec: {parallelism: 64, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job87}
spec: {parallelism: 40, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job88}
spec: {parallelism: 121, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job89}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job90}
spec: {parallelism: 24, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job91}
spec: {parallelism: 280, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job92}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job93}
spec: {parallelism: 44, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job94}
spec: {parallelism: 50, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job95}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job96}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job97}
spec: {parallelism: 19, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job98}
spec: {parallelism: 21, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job99}
spec: {parallelism: 170, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
