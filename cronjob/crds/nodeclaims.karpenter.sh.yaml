apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodeClaim
    plural: nodeclaims
    singular: nodeclaim
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
      name: Type
      type: string
    - jsonPath: .metadata.labels.karpenter\.sh/capacity-type
      name: Capacity
      type: string
    - jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
      name: Zone
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              expireAfter:
                type: string
              nodeClassRef:
                properties:
                  group:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              requirements:
                items:
                  properties:
                    key:
                      type: string
                    minValues:
                      format: int64
                      type: integer
                    operator:
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Lt
                      - Gte
                      - Lte
                      type: string
                    values:
                      items:
                        type: string
                      type: array
                  required:
                  - key
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              resources:
                properties:
                  requests:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              startupTaints:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    timeAdded:
                      type: string
                    value:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              taints:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    timeAdded:
                      type: string
                    value:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              terminationGracePeriod:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              allocatable:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                type: object
              capacity:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                type: object
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              imageID:
                type: string
              lastPodEventTime:
                type: string
              nodeName:
                type: string
              providerID:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
