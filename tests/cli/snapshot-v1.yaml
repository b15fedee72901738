---
{"apiVersion":"dovetail/v1","benched":["m6a.large/*/on-demand"],"formatVersion":1,"kind":"Snapshot","metadata":{"name":"cluster"},"takenAt":"2026-12-25T00:00:00Z"}
---
{"apiVersion":"karpenter.sh/v1","kind":"NodePool","metadata":{"name":"default","uid":"1"},"spec":{"template":{"spec":{"requirements":[{"key":"node.kubernetes.io/instance-type","operator":"In","values":["m6a.large","m5.large"]},{"key":"karpenter.sh/capacity-type","operator":"In","values":["on-demand"]}]}}}}
---
{"apiVersion":"v1","kind":"Pod","metadata":{"name":"given-up","namespace":"shop","uid":"2"},"spec":{"containers":[{"resources":{"requests":{"cpu":"500m"}}}]},"status":{"conditions":[{"reason":"Unschedulable","status":"False","type":"PodScheduled"}],"phase":"Pending"}}
---
{"apiVersion":"v1","kind":"Pod","metadata":{"name":"new","namespace":"shop","uid":"3"},"spec":{"containers":[{"resources":{"requests":{"cpu":"500m"}}}]},"status":{"phase":"Pending"}}
