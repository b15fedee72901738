apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodePool
    plural: nodepools
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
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
              disruption:
                properties:
                  budgets:
                    items:
                      properties:
                        duration:
                          type: string
                        nodes:
                          type: string
                        reasons:
                          items:
                            type: string
                          type: array
                        schedule:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  consolidateAfter:
                    type: string
                  consolidationPolicy:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              limits:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                type: object
              replicas:
                format: int64
                type: integer
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
              weight:
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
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
              nodes:
                format: int64
                type: integer
              resources:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
