apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitybuffers.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  names:
    kind: CapacityBuffer
    plural: capacitybuffers
    singular: capacitybuffer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Provisioning")].status
      name: Provisioned
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              limits:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                type: object
              percentage:
                format: int64
                type: integer
              podTemplateRef:
                properties:
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              provisioningStrategy:
                type: string
              replicas:
                format: int64
                type: integer
              scalableRef:
                properties:
                  apiGroup:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              podTemplateGeneration:
                format: int64
                type: integer
              podTemplateRef:
                properties:
                  name:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              provisioningStrategy:
                type: string
              replicas:
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
