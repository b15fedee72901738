# Prometheus's alerting rules, each with the scopes that get it.
# Only the scope full is critical: under the others, pods get nodes without dovetail.

- alert: DovetailDown
  scopes: [full]
  expr: absent(up{job="dovetail"} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica of dovetail answers, so pending pods get no nodes.

- alert: DovetailDown
  scopes: [observe, consolidate]
  expr: absent(up{job="dovetail"} == 1)
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: No replica of dovetail answers.

- alert: DovetailNoLeader
  scopes: [full]
  expr: max by (job) (dovetail_leader{job="dovetail"}) == 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica of dovetail holds the Lease, so pending pods get no nodes. Is Karpenter running?

- alert: DovetailNoLeader
  scopes: [consolidate]
  expr: max by (job) (dovetail_leader{job="dovetail"}) == 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: No replica of dovetail holds the Lease, so nothing is consolidated.

- alert: DovetailCannotPlan
  scopes: [observe, consolidate, full]
  expr: sum by (job) (increase(dovetail_errors_total{job="dovetail", task="pass"}[5m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: dovetail keeps failing to plan. Its log says why.

# The series first appears at 1, which increase() does not see.
- alert: DovetailCheckFailed
  scopes: [consolidate, full]
  expr: >-
    sum by (job) (increase(dovetail_errors_total{job="dovetail", task="check"}[1h]) > 0
    or (dovetail_errors_total{job="dovetail", task="check"} > 0
    unless dovetail_errors_total{job="dovetail", task="check"} offset 1h))
  labels: {severity: warning}
  annotations:
    summary: An action failed dovetail's own check and was not taken. This is a bug; please report it with the log.

- alert: DovetailLaunchesFailing
  scopes: [full]
  expr: sum by (job) (increase(dovetail_errors_total{job="dovetail", task="launch"}[10m])) > 0
  for: 20m
  labels: {severity: warning}
  annotations:
    summary: Launches keep failing. See the LaunchFailed Events.

# A replica that has lost the Lease may still show its last count.
- alert: DovetailPodsUnschedulable
  scopes: [full]
  expr: max by (job) (dovetail_unschedulable_pods{job="dovetail"} and dovetail_leader == 1) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: No NodePool can take {{ $value }} of the pending pods. `dovetail explain` says why.

- alert: DovetailCircuitOpen
  scopes: [consolidate, full]
  expr: max by (node_pool, cause) (dovetail_circuit_breaker_open{job="dovetail"}) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The circuit {{ $labels.cause }} of NodePool {{ $labels.node_pool }} is open.

- alert: DovetailNodePoolNearLimit
  scopes: [observe, consolidate, full]
  expr: >-
    max by (node_pool, resource)
    (dovetail_node_pool_usage{job="dovetail"} / (dovetail_node_pool_limit{job="dovetail"} > 0)) > 0.9
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: NodePool {{ $labels.node_pool }} uses {{ $value | humanizePercentage }} of its limit on {{ $labels.resource }}.

- alert: DovetailNodePoolRefused
  scopes: [consolidate]
  expr: max by (node_pool) (dovetail_node_pool_refused{job="dovetail"}) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: NodePool {{ $labels.node_pool }} has opted in, but dovetail refuses to consolidate it. Its log says why.
