# Text that looks like a number or a boolean needs quotes here, or --set-string.

# observe: read, export metrics and serve a report, beside any provisioner or none.
# consolidate: Karpenter goes on provisioning, and dovetail consolidates the pools that opt in.
# full: dovetail replaces Karpenter.
scope: full

# The EKS cluster. Required under the scope full.
clusterName: ""
# The API server address that new nodes are given. Empty: ask EKS.
clusterEndpoint: ""
# Empty: as the AWS SDK finds it. IRSA and EKS Pod Identity both supply one.
region: ""
# The name of the SQS queue of interruption notices. Empty: none are read. Used only under the scope full.
interruptionQueue: ""

# cronjob: one batch per run. loop: a Deployment that reacts in seconds and serves metrics.
# The scope observe is always a loop.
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
catalog:
  # The name of a ConfigMap of your own, whose key catalog.json is used in place of AWS's types and prices.
  configMap: ""
# The page that the scope observe serves.
report:
  # false: on loopback, for `kubectl port-forward`; under hostNetwork that is the node's loopback.
  # true: on every IPv4 address and in the Service. It names your workloads, and asks for no password.
  expose: false
  port: 8082
hooks:
  # Jobs that run `dovetail release`, with rights to write that last only as long as they do: after any upgrade to
  # observe, any change to or from full, and with --purge after uninstalling consolidate.
  # false: run it yourself.
  enabled: true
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
  # false: it exists already.
  create: true
  name: dovetail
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

# Made only for a loop of several replicas, of which it lets one go at a time.
podDisruptionBudget:
  enabled: true

# These two need the Prometheus Operator's CRDs, and are made only for a loop. Give the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
# The alerts of files/alerts.yaml. They expect the job label that the ServiceMonitor gives, dovetail.
prometheusRule:
  enabled: false
  labels: {}
  # The names of alerts to leave out.
  skip: []
# files/dashboard.json as a ConfigMap, labelled grafana_dashboard: "1" for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  # Empty: the release's.
  namespace: ""
  labels: {}
  annotations: {}

# No CPU limit: the solver stops at a deadline, so throttling it buys dearer nodes.
# The request covers the peak for 5,000 nodes and 150,000 pods in docs/benchmarks.md; 1,000 nodes took a quarter of that.
resources:
  requests:
    cpu: 500m
    memory: 640Mi
  limits:
    memory: 2Gi

# The pod must be able to preempt, since it is needed most when the cluster is full. The scope observe omits this default.
priorityClassName: system-cluster-critical
# The node's resolver, since CoreDNS may itself be waiting for a node.
dnsPolicy: Default
# The loop's ports must then be free on the node.
hostNetwork: false
# Except under the scope observe, nodes that belong to a NodePool are excluded whatever is set here.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
podAnnotations: {}
podLabels: {}
# For every object and pod.
commonLabels: {}
