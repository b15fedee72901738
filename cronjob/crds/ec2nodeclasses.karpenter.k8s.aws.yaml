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
    shortNames:
    - ec2nc
    - ec2ncs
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
                enum:
                - AL2
                - AL2023
                - Bottlerocket
                - Custom
                - Windows2019
                - Windows2022
                - Windows2025
                maxLength: 30
                type: string
              amiSelectorTerms:
                items:
                  properties:
                    alias:
                      maxLength: 30
                      pattern: ^(al2|al2023|bottlerocket)@.+$|^windows20(19|22|25)@latest$
                      type: string
                    id:
                      pattern: ami-[a-z\d]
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
                        minLength: 1
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs a key
                        rule: "!('' in self)"
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: a term needs an alias, id, name, ssmParameter or tags
                    rule: >-
                      has(self.alias) || has(self.id) || has(self.name) || has(self.ssmParameter) ||
                      has(self.tags)
                  - message: an alias or an id must be alone in its term
                    rule: "[has(self.alias), has(self.id), has(self.name) || has(self.owner) || has(self.tags)] .filter(given, given).size() < 2"
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: an alias must be the only term
                  rule: size(self) == 1 || self.all(term, !has(term.alias))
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
                          maximum: 300
                          minimum: 100
                          type: integer
                        volumeSize:
                          pattern: >-
                            ^((([1-4]\d|5[0-8]|[1-9])\d{0,3}|59\d{0,2}|59000)Gi?|(59\d{3}|6[0-3]\d{3}|64000)G|([1-4]\d|5[0-8]|[1-9])Ti?|(59|6[0-4])T)$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: a size needs a unit, as in 20Gi
                            rule: type(self) in [string]
                        volumeType:
                          enum:
                          - gp2
                          - gp3
                          - io1
                          - io2
                          - sc1
                          - st1
                          - standard
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: a volume needs a volumeSize or a snapshotID
                        rule: has(self.volumeSize) || has(self.snapshotID)
                      - message: volumeInitializationRate needs a snapshotID
                        rule: "!has(self.volumeInitializationRate) || has(self.snapshotID) && size(self.snapshotID) > 0"
                    rootVolume:
                      type: boolean
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: only one device can be the root volume
                  rule: size(self.filter(device, has(device.rootVolume) && device.rootVolume)) < 2
              capacityReservationSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      pattern: ^cr-[a-z\d]+$
                      type: string
                    instanceMatchCriteria:
                      enum:
                      - open
                      - targeted
                      type: string
                    name:
                      type: string
                    owner:
                      type: string
                    ownerID:
                      pattern: ^\d{12}$
                      type: string
                    ssmParameter:
                      type: string
                    tags:
                      additionalProperties:
                        minLength: 1
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs a key
                        rule: "!('' in self)"
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: a term needs an id, instanceMatchCriteria or tags
                    rule: has(self.id) || has(self.instanceMatchCriteria) || has(self.tags)
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: an id must be alone in its term
                  rule: >-
                    self.exists(term, !has(term.id) || !has(term.instanceMatchCriteria) &&
                    !has(term.ownerID) && !has(term.tags))
              connectionTracking:
                properties:
                  tcpEstablishedTimeout:
                    maximum: 432000
                    minimum: 60
                    type: integer
                  udpStreamTimeout:
                    maximum: 180
                    minimum: 60
                    type: integer
                  udpTimeout:
                    maximum: 60
                    minimum: 30
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: give at least one timeout
                  rule: >-
                    has(self.udpTimeout) || has(self.udpStreamTimeout) ||
                    has(self.tcpEstablishedTimeout)
              context:
                type: string
              cpuOptions:
                properties:
                  nestedVirtualization:
                    enum:
                    - disabled
                    - enabled
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              detailedMonitoring:
                type: boolean
              instanceProfile:
                minLength: 1
                type: string
              instanceStorePolicy:
                enum:
                - RAID0
                type: string
              ipPrefixCount:
                format: int64
                minimum: 0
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
                    enum:
                    - disabled
                    - enabled
                    type: string
                  httpProtocolIPv6:
                    enum:
                    - disabled
                    - enabled
                    type: string
                  httpPutResponseHopLimit:
                    format: int64
                    maximum: 64
                    minimum: 1
                    type: integer
                  httpTokens:
                    enum:
                    - optional
                    - required
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              networkInterfaces:
                items:
                  properties:
                    deviceIndex:
                      minimum: 0
                      type: integer
                    interfaceType:
                      enum:
                      - efa-only
                      - interface
                      type: string
                    networkCardIndex:
                      minimum: 0
                      type: integer
                  required:
                  - networkCardIndex
                  - deviceIndex
                  - interfaceType
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 150
                type: array
                x-kubernetes-validations:
                - message: device 0 of card 0 must be listed, with the type interface
                  rule: >-
                    size(self) == 0 || self.exists(one, one.interfaceType == 'interface' &&
                    one.networkCardIndex + one.deviceIndex == 0)
                - message: a device of a card is listed twice
                  rule: >-
                    self.all(one, self.exists_one(other, other.networkCardIndex ==
                    one.networkCardIndex && other.deviceIndex == one.deviceIndex))
                - message: a card takes only one efa-only interface
                  rule: >-
                    self.all(one, one.interfaceType != 'efa-only' || self.exists_one(other,
                    other.networkCardIndex == one.networkCardIndex && other.interfaceType == 'efa-only'))
              placementGroupSelector:
                properties:
                  id:
                    pattern: ^pg-[a-z\d]+$
                    type: string
                  name:
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: give either id or name
                  rule: has(self.id) != has(self.name)
              role:
                minLength: 1
                type: string
              securityGroupSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      pattern: sg-[a-z\d]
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
                        minLength: 1
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs a key
                        rule: "!('' in self)"
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: a term needs an id, a name or tags
                    rule: has(self.id) || has(self.name) || has(self.tags)
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: an id must be alone in its term
                  rule: self.exists(term, !has(term.id) || !has(term.name) && !has(term.tags))
                - message: a name must be alone in its term
                  rule: self.exists(term, !has(term.name) || !has(term.id) && !has(term.tags))
              subnetSelectorTerms:
                items:
                  properties:
                    alias:
                      type: string
                    id:
                      pattern: subnet-[a-z\d]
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
                        minLength: 1
                        type: string
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs a key
                        rule: "!('' in self)"
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: a term needs an id or tags
                    rule: has(self.id) || has(self.tags)
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: give a term that has either an id or tags
                  rule: self.exists(term, !has(term.id) || !has(term.tags))
              tags:
                additionalProperties:
                  type: string
                type: object
                x-kubernetes-validations:
                - message: a tag needs a key
                  rule: "!('' in self)"
                - message: >-
                    the tags that name an instance's cluster, EC2NodeClass, NodePool and NodeClaim
                    cannot be set
                  rule: "!['eks:eks-cluster-name', 'karpenter.k8s.aws/ec2nodeclass', 'karpenter.sh/nodeclaim', 'karpenter.sh/nodepool'].exists(key, key in self) && !self.exists(key, key.startsWith('kubernetes.io/cluster'))"
              userData:
                type: string
            required:
            - amiSelectorTerms
            - securityGroupSelectorTerms
            - subnetSelectorTerms
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: give either role or instanceProfile
              rule: has(self.role) != has(self.instanceProfile)
            - message: amiFamily is needed unless the image is chosen by an alias
              rule: >-
                has(self.amiFamily) || has(self.amiSelectorTerms) &&
                self.amiSelectorTerms.exists(term, has(term.alias))
            - message: amiFamily must be the alias's family, or Custom
              rule: "!has(self.amiFamily) || self.amiFamily == 'Custom' || !has(self.amiSelectorTerms) || self.amiSelectorTerms.all(term, !has(term.alias) || term.alias.startsWith(self.amiFamily.lowerAscii() + '@'))"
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
                    endTime:
                      type: string
                    id:
                      type: string
                    instanceMatchCriteria:
                      type: string
                    instanceType:
                      type: string
                    ownerID:
                      type: string
                    reservationType:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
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
