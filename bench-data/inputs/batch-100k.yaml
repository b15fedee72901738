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
spec: {parallelism: 98, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job1}
spec: {parallelism: 39, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job2}
spec: {parallelism: 144, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job3}
spec: {parallelism: 23, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job4}
spec: {parallelism: 32, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 128Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job5}
spec: {parallelism: 225, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job6}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job7}
spec: {parallelism: 226, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job8}
spec: {parallelism: 142, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job9}
spec: {parallelism: 404, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job10}
spec: {parallelism: 331, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job11}
spec: {parallelism: 141, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job12}
spec: {parallelism: 68, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job13}
spec: {parallelism: 22, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job14}
spec: {parallelism: 183, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job15}
spec: {parallelism: 238, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job16}
spec: {parallelism: 14, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job17}
spec: {parallelism: 1160, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job18}
spec: {parallelism: 215, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job19}
spec: {parallelism: 348, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job20}
spec: {parallelism: 302, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job21}
spec: {parallelism: 2873, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job22}
spec: {parallelism: 407, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 2304Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job23}
spec: {parallelism: 529, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 128Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job24}
spec: {parallelism: 860, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job25}
spec: {parallelism: 140, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job26}
spec: {parallelism: 750, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job27}
spec: {parallelism: 44, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job28}
spec: {parallelism: 237, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job29}
spec: {parallelism: 462, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job30}
spec: {parallelism: 41, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job31}
spec: {parallelism: 2402, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job32}
spec: {parallelism: 538, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job33}
spec: {parallelism: 31, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job34}
spec: {parallelism: 19, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job35}
spec: {parallelism: 9, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job36}
spec: {parallelism: 603, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job37}
spec: {parallelism: 23, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job38}
spec: {parallelism: 327, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job39}
spec: {parallelism: 357, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job40}
spec: {parallelism: 109, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job41}
spec: {parallelism: 587, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 128Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job42}
spec: {parallelism: 11, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 128Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job43}
spec: {parallelism: 260, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job44}
spec: {parallelism: 84, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job45}
spec: {parallelism: 367, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job46}
spec: {parallelism: 284, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job47}
spec: {parallelism: 69, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job48}
spec: {parallelism: 85, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job49}
spec: {parallelism: 993, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job50}
spec: {parallelism: 30, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job51}
spec: {parallelism: 158, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job52}
spec: {parallelism: 2473, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job53}
spec: {parallelism: 150, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job54}
spec: {parallelism: 539, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job55}
spec: {parallelism: 41, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job56}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 9Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job57}
spec: {parallelism: 2030, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job58}
spec: {parallelism: 91, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job59}
spec: {parallelism: 633, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job60}
spec: {parallelism: 748, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job61}
spec: {parallelism: 27, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job62}
spec: {parallelism: 95, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job63}
spec: {parallelism: 2918, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job64}
spec: {parallelism: 193, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job65}
spec: {parallelism: 779, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job66}
spec: {parallelism: 1447, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job67}
spec: {parallelism: 76, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job68}
spec: {parallelism: 326, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job69}
spec: {parallelism: 547, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job70}
spec: {parallelism: 2129, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job71}
spec: {parallelism: 130, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job72}
spec: {parallelism: 571, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job73}
spec: {parallelism: 683, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job74}
spec: {parallelism: 31, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job75}
spec: {parallelism: 1028, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 96Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job76}
spec: {parallelism: 106, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job77}
spec: {parallelism: 134, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job78}
spec: {parallelism: 26, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job79}
spec: {parallelism: 120, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job80}
spec: {parallelism: 30, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job81}
spec: {parallelism: 199, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job82}
spec: {parallelism: 9, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job83}
spec: {parallelism: 52, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job84}
spec: {parallelism: 707, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job85}
spec: {parallelism: 29, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 2304Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job86}
spec: {parallelism: 87, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job87}
spec: {parallelism: 19, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job88}
spec: {parallelism: 677, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job89}
spec: {parallelism: 65, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job90}
spec: {parallelism: 58, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job91}
spec: {parallelism: 199, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job92}
spec: {parallelism: 307, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job93}
spec: {parallelism: 3742, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job94}
spec: {parallelism: 130, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job95}
spec: {parallelism: 54, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job96}
spec: {parallelism: 161, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job97}
spec: {parallelism: 299, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 18Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job98}
spec: {parallelism: 97, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job99}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job100}
spec: {parallelism: 178, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job101}
spec: {parallelism: 68, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job102}
spec: {parallelism: 1173, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job103}
spec: {parallelism: 459, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job104}
spec: {parallelism: 50, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job105}
spec: {parallelism: 61, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job106}
spec: {parallelism: 255, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job107}
spec: {parallelism: 55, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job108}
spec: {parallelism: 66, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job109}
spec: {parallelism: 94, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job110}
spec: {parallelism: 45, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job111}
spec: {parallelism: 110, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job112}
spec: {parallelism: 355, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job113}
spec: {parallelism: 117, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job114}
spec: {parallelism: 36, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job115}
spec: {parallelism: 573, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job116}
spec: {parallelism: 127, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job117}
spec: {parallelism: 1282, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job118}
spec: {parallelism: 134, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job119}
spec: {parallelism: 861, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 9Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job120}
spec: {parallelism: 486, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job121}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job122}
spec: {parallelism: 94, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job123}
spec: {parallelism: 67, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job124}
spec: {parallelism: 14, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job125}
spec: {parallelism: 40, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job126}
spec: {parallelism: 416, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job127}
spec: {parallelism: 66, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job128}
spec: {parallelism: 2678, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 36Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job129}
spec: {parallelism: 563, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job130}
spec: {parallelism: 199, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job131}
spec: {parallelism: 95, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job132}
spec: {parallelism: 235, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job133}
spec: {parallelism: 229, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job134}
spec: {parallelism: 58, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job135}
spec: {parallelism: 251, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job136}
spec: {parallelism: 428, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job137}
spec: {parallelism: 69, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job138}
spec: {parallelism: 856, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job139}
spec: {parallelism: 11, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job140}
spec: {parallelism: 267, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job141}
spec: {parallelism: 413, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job142}
spec: {parallelism: 53, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job143}
spec: {parallelism: 337, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job144}
spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job145}
spec: {parallelism: 1513, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job146}
spec: {parallelism: 558, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job147}
spec: {parallelism: 667, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job148}
spec: {parallelism: 405, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job149}
spec: {parallelism: 110, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job150}
spec: {parallelism: 1447, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job151}
spec: {parallelism: 108, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job152}
spec: {parallelism: 116, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job153}
spec: {parallelism: 191, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job154}
spec: {parallelism: 26, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job155}
spec: {parallelism: 156, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job156}
spec: {parallelism: 12, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job157}
spec: {parallelism: 111, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job158}
spec: {parallelism: 115, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job159}
spec: {parallelism: 396, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job160}
spec: {parallelism: 1729, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job161}
spec: {parallelism: 93, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job162}
spec: {parallelism: 786, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job163}
spec: {parallelism: 554, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job164}
spec: {parallelism: 79, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job165}
spec: {parallelism: 176, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job166}
spec: {parallelism: 45, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job167}
spec: {parallelism: 247, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job168}
spec: {parallelism: 263, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job169}
spec: {parallelism: 362, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job170}
spec: {parallelism: 392, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job171}
spec: {parallelism: 333, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job172}
spec: {parallelism: 184, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job173}
spec: {parallelism: 38, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job174}
spec: {parallelism: 140, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job175}
spec: {parallelism: 272, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job176}
spec: {parallelism: 31, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job177}
spec: {parallelism: 351, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job178}
spec: {parallelism: 444, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job179}
spec: {parallelism: 133, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job180}
spec: {parallelism: 135, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 768Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job181}
spec: {parallelism: 53, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job182}
spec: {parallelism: 133, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "16", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job183}
spec: {parallelism: 229, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job184}
spec: {parallelism: 94, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job185}
spec: {parallelism: 148, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job186}
spec: {parallelism: 405, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job187}
spec: {parallelism: 54, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job188}
spec: {parallelism: 78, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job189}
spec: {parallelism: 3372, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job190}
spec: {parallelism: 421, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job191}
spec: {parallelism: 164, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job192}
spec: {parallelism: 5, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job193}
spec: {parallelism: 120, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job194}
spec: {parallelism: 713, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job195}
spec: {parallelism: 26, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job196}
spec: {parallelism: 386, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job197}
spec: {parallelism: 408, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 9Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job198}
spec: {parallelism: 1139, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job199}
spec: {parallelism: 2074, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job200}
spec: {parallelism: 77, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job201}
spec: {parallelism: 137, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job202}
spec: {parallelism: 239, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job203}
spec: {parallelism: 95, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job204}
spec: {parallelism: 289, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job205}
spec: {parallelism: 186, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job206}
spec: {parallelism: 96, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job207}
spec: {parallelism: 183, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 24Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job208}
spec: {parallelism: 8, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 3Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job209}
spec: {parallelism: 30, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1536Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job210}
spec: {parallelism: 203, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job211}
spec: {parallelism: 346, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job212}
spec: {parallelism: 55, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job213}
spec: {parallelism: 32, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job214}
spec: {parallelism: 291, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job215}
spec: {parallelism: 203, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 16Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job216}
spec: {parallelism: 40, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job217}
spec: {parallelism: 2111, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job218}
spec: {parallelism: 474, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job219}
spec: {parallelism: 17, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job220}
spec: {parallelism: 39, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 384Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job221}
spec: {parallelism: 110, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 128Mi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job222}
spec: {parallelism: 7, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job223}
spec: {parallelism: 1966, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "8", memory: 32Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job224}
spec: {parallelism: 36, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "4", memory: 12Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job225}
spec: {parallelism: 1169, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job226}
spec: {parallelism: 57, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job227}
spec: {parallelism: 561, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job228}
spec: {parallelism: 13, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job229}
spec: {parallelism: 799, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job230}
spec: {parallelism: 732, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job231}
spec: {parallelism: 1784, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job232}
spec: {parallelism: 5462, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job233}
spec: {parallelism: 330, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "6", memory: 18Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job234}
spec: {parallelism: 90, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 8Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job235}
spec: {parallelism: 648, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job236}
spec: {parallelism: 70, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 2Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job237}
spec: {parallelism: 28, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job238}
spec: {parallelism: 532, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "1", memory: 4Gi}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job239}
spec: {parallelism: 627, template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {requests: {cpu: "2", memory: 3Gi}}}]}}}
