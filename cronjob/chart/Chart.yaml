apiVersion: v2
name: dovetail
description: A Kubernetes node provisioner for AWS that launches the cheapest feasible nodes
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [autoscaling, aws, karpenter]
