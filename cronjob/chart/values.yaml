# Text that looks like a number or a boolean needs quotes here, or --set-string.

# The EKS cluster. Required.
clusterName: ""
# The API server address that new nodes are given. Empty: ask EKS.
clusterEndpoint: ""
# Empty: as the AWS SDK finds it. IRSA and EKS Pod Identity both supply one.
region: ""
# The name of the SQS queue of interruption notices. Empty: none are read.
interruptionQueue: ""

# cronjob: one batch per run. loop: a Deployment that reacts in seconds and serves metrics.
mode: cronjob
# false: disrupt nothing merely to save money.
consolidation: true
# The most instances that one batch may launch. null: dovetail's default.
maxLaunches: null
# This cluster's share of the Savings Plans and Reserved Instances (docs/bill.md). Give at most one of these.
commitments:
  # The file's text, as with --set-file commitments.text=commitments.yaml.
  text: ""
  # The name of a ConfigMap of your own, with the key commitments.yaml.
  configMap: ""
logLevel: info
# Further flags for `dovetail optimize`, such as ["--time-limit=20s"].
extraArgs: []
# Further container variables, each a name with a value or valueFrom.
extraEnv: []

# No image is published: build cronjob/Dockerfile and push it where your nodes can pull it.
image: dovetail:0.1.0
imagePullPolicy: IfNotPresent
imagePullSecrets: []

serviceAccount:
  # For IRSA, eks.amazonaws.com/role-arn: a role that has cronjob/iam-policy.json.
  annotations: {}

cronjob:
  schedule: "* * * * *"
  suspend: false
  # How long a run stays for nodes to join and drains to end. It is killed ten minutes after that.
  waitSeconds: 300

loop:
  # One replica acts at a time; more only shorten failover.
  replicas: 1
  metricsPort: 8080
  healthProbePort: 8081
  serviceAnnotations: {}

# No CPU limit: the solver stops at a deadline, so throttling it buys dearer nodes.
resources:
  requests:
    cpu: 500m
    memory: 256Mi
  limits:
    memory: 1Gi

# The pod must be able to preempt, since it is needed most when the cluster is full.
priorityClassName: system-cluster-critical
# The node's resolver, since CoreDNS may itself be waiting for a node.
dnsPolicy: Default
# Nodes that belong to a NodePool are excluded whatever is set here.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
podAnnotations: {}
podLabels: {}
