apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  names:
    categories:
    - karpenter
    kind: EC2NodeClass
    plural: ec2nodeclasses
    singular: ec2nodeclass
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
              amiFamily:
                type: string
              amiSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    name:
                      type: string
                    owner:
                      type: string
                    ownerID:
                      type: string
                    ssmParameter:
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              associatePublicIPAddress:
                type: boolean
              blockDeviceMappings:
                items:
                  properties:
                    deviceName:
                      type: string
                    ebs:
                      properties:
                        deleteOnTermination:
                          type: boolean
                        encrypted:
                          type: boolean
                        iops:
                          format: int64
                          type: integer
                        kmsKeyID:
                          type: string
                        snapshotID:
                          type: string
                        throughput:
                          format: int64
                          type: integer
                        volumeInitializationRate:
                          format: int64
                          type: integer
                        volumeSize:
                          x-kubernetes-int-or-string: true
                        volumeType:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    rootVolume:
                      type: boolean
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              capacityReservationSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    name:
                      type: string
                    owner:
                      type: string
                    ownerID:
                      type: string
                    ssmParameter:
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              context:
                type: string
              detailedMonitoring:
                type: boolean
              instanceProfile:
                type: string
              instanceStorePolicy:
                type: string
              ipPrefixCount:
                format: int64
                type: integer
              kubelet:
                properties:
                  clusterDNS:
                    items:
                      type: string
                    type: array
                  evictionHard:
                    additionalProperties:
                      type: string
                    type: object
                  kubeReserved:
                    additionalProperties:
                      type: string
                    type: object
                  maxPods:
                    format: int64
                    type: integer
                  podsPerCore:
                    format: int64
                    type: integer
                  systemReserved:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              metadataOptions:
                properties:
                  httpEndpoint:
                    type: string
                  httpProtocolIPv6:
                    type: string
                  httpPutResponseHopLimit:
                    format: int64
                    type: integer
                  httpTokens:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              role:
                type: string
              securityGroupSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    name:
                      type: string
                    owner:
                      type: string
                    ownerID:
                      type: string
                    ssmParameter:
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              subnetSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    name:
                      type: string
                    owner:
                      type: string
                    ownerID:
                      type: string
                    ssmParameter:
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              tags:
                additionalProperties:
                  type: string
                type: object
              userData:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              amis:
                items:
                  properties:
                    deprecated:
                      type: boolean
                    id:
                      type: string
                    name:
                      type: string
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
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              capacityReservations:
                items:
                  properties:
                    availabilityZone:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    instanceType:
                      type: string
                    ownerID:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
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
              instanceProfile:
                type: string
              securityGroups:
                items:
                  properties:
                    id:
                      type: string
                    name:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              subnets:
                items:
                  properties:
                    id:
                      type: string
                    zone:
                      type: string
                    zoneID:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
