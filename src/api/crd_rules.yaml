# What the CRDs hold beyond the schemas of the Rust types. In a path, `[]` is a list's items and `*` a map's values.
# Give no default under a NodePool's template or an EC2NodeClass's spec: it would change their hashes, and so replace
# every node. A stored object that breaks a rule still takes updates, unless the rule fails to evaluate: hence the
# has() on required fields.

NodeClaim:
  schema:
    .: {required: [spec]}
    spec:
      required: [nodeClassRef, requirements]
      x-kubernetes-validations:
        - {rule: self == oldSelf, message: a NodeClaim's spec cannot be changed}
    spec.expireAfter: &period-or-never {pattern: '^Never$|^(\d+[hms])+$'}
    spec.terminationGracePeriod: &period {pattern: '^(\d+[hms])+$'}
    spec.nodeClassRef: &class-reference {required: [group, kind, name]}
    spec.nodeClassRef.group: &api-group {pattern: '^[^/]+$'}
    spec.nodeClassRef.kind: &not-empty {minLength: 1}
    spec.nodeClassRef.name: *not-empty
    spec.requirements: &requirements {maxItems: 100}
    spec.requirements.[]: &requirement
      required: [key, operator]
      x-kubernetes-validations:
        - &in-has-values
          rule: has(self.operator) && self.operator != 'In' || has(self.values) && size(self.values) > 0
          message: In needs at least one value
        - &bound-is-a-number
          rule: >-
            !has(self.operator) || !(self.operator in ['Gt', 'Gte', 'Lt', 'Lte'])
            || has(self.values) && size(self.values) == 1 && self.values[0].matches('^[+]?[0-9]+$')
          message: Gt, Gte, Lt and Lte need one value, a whole number that is not negative
        - rule: >-
            !has(self.minValues) || has(self.operator) && self.operator != 'In'
            || has(self.values) && self.minValues <= size(self.values)
          message: minValues is more than the number of values
    spec.requirements.[].key: &requirement-key
      maxLength: 316
      pattern: &qualified-name '^([a-z\d]+((\.|-+)[a-z\d]+)*/)?[A-Za-z\d]([\w.-]*[A-Za-z\d])?$'
      x-kubernetes-validations:
        - &not-hostname
          rule: self != 'kubernetes.io/hostname'
          message: a node's hostname cannot be chosen
        - &known-core-label
          rule: >-
            !self.matches('^[^/]*karpenter[.]sh(/|$)') || self.matches('^karpenter[.]sh/(capacity-type|nodepool)$')
          message: no such label of karpenter.sh can be required
        # The same names are in the rule for a NodePool's labels.
        - &known-aws-label
          rule: >-
            !self.matches('^[^/]*karpenter[.]k8s[.]aws(/|$)') || self.startsWith('karpenter.k8s.aws/') && (
            self.matches('^[^/]+/(ec2nodeclass|nitro-sandbox|placement-group-(id|partition))$')
            || self.matches('^[^/]+/capacity-reservation-(id|interruptible|type)$')
            || self.matches('^[^/]+/instance-(category|family|generation|size|hypervisor|tenancy|capability-flex)$')
            || self.matches('^[^/]+/instance-(cpu(-manufacturer|-sustained-clock-speed-mhz)?|memory|local-nvme)$')
            || self.matches('^[^/]+/instance-((ebs|network)-bandwidth|encryption-in-transit-supported)$')
            || self.matches('^[^/]+/instance-((gpu|accelerator)-(count|manufacturer|name)|gpu-memory)$'))
          message: karpenter.k8s.aws has no such label
    spec.requirements.[].values.[]: &requirement-value {maxLength: 256}
    spec.requirements.[].minValues: &min-values {minimum: 1, maximum: 50}
    spec.resources.requests.*: &quantity
      pattern: '^[-+]?(\d+\.?\d*|\.\d+)([numk]|[MGTPE]i?|Ki|[eE][-+]?\d+)?$'
    spec.taints.[]: &taint {required: [key, effect]}
    spec.taints.[].key: &taint-text {pattern: *qualified-name}
    spec.taints.[].value: *taint-text
    spec.taints.[].effect: &taint-effect {enum: [NoExecute, NoSchedule, PreferNoSchedule]}
    spec.taints.[].timeAdded: &time {format: date-time}
    spec.startupTaints.[]: *taint
    spec.startupTaints.[].key: *taint-text
    spec.startupTaints.[].value: *taint-text
    spec.startupTaints.[].effect: *taint-effect
    spec.startupTaints.[].timeAdded: *time
    status.allocatable.*: *quantity
    status.capacity.*: *quantity
    status.lastPodEventTime: *time
    status.conditions: &conditions {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type]}
    status.conditions.[]: &condition {required: [type, status, lastTransitionTime]}
    status.conditions.[].status: &condition-status {enum: ['True', 'False', Unknown]}
    status.conditions.[].lastTransitionTime: *time

NodePool:
  subresources:
    scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.nodes}
  schema:
    .: {required: [spec]}
    spec:
      required: [template]
      x-kubernetes-validations:
        - rule: has(oldSelf.replicas) == has(self.replicas)
          message: replicas cannot be added or removed; make another NodePool
        - rule: '!(has(self.replicas) && has(self.weight))'
          message: a NodePool with replicas takes no weight
        - rule: "!(has(self.replicas) && has(self.limits)) || self.limits.all(name, name == 'nodes')"
          message: a NodePool with replicas can limit only nodes
    spec.replicas: {minimum: 0}
    spec.weight: {minimum: 1, maximum: 100}
    spec.limits.*: *quantity
    spec.disruption: {required: [consolidateAfter], default: {consolidateAfter: 0s}}
    spec.disruption.consolidateAfter: *period-or-never
    spec.disruption.consolidationPolicy:
      enum: [Balanced, WhenEmpty, WhenEmptyOrUnderutilized]
      default: WhenEmptyOrUnderutilized
    spec.disruption.budgets: {maxItems: 50, default: [{nodes: 10%}]}
    spec.disruption.budgets.[]:
      x-kubernetes-validations:
        - rule: has(self.duration) == has(self.schedule)
          message: give a schedule and a duration, or neither
    spec.disruption.budgets.[].nodes: {pattern: '^\d+$|^(\d\d?|100)%$', default: 10%}
    spec.disruption.budgets.[].duration: {pattern: '^\d+(m|h(\d+m)?)(0s)?$'}
    spec.disruption.budgets.[].schedule:
      pattern: '^@(hourly|daily|midnight|weekly|monthly|yearly|annually)$|\S(\s+\S+){4}'
    spec.disruption.budgets.[].reasons: {x-kubernetes-list-type: set}
    spec.disruption.budgets.[].reasons.[]: {enum: [Drifted, Empty, Underutilized]}
    spec.template: {required: [spec]}
    spec.template.metadata.labels:
      maxProperties: 100
      x-kubernetes-validations:
        - rule: "!('kubernetes.io/hostname' in self)"
          message: a node's hostname cannot be chosen
        - rule: self.all(key, !key.matches('^[^/]*karpenter[.]sh(/|$)') || key == 'karpenter.sh/capacity-type')
          message: of the labels of karpenter.sh, only capacity-type can be set
        - rule: >-
            self.all(key,
            !key.matches('^[^/]*karpenter[.]k8s[.]aws(/|$)') || key.startsWith('karpenter.k8s.aws/') && (
            key.matches('^[^/]+/(ec2nodeclass|nitro-sandbox|placement-group-(id|partition))$')
            || key.matches('^[^/]+/capacity-reservation-(id|interruptible|type)$')
            || key.matches('^[^/]+/instance-(category|family|generation|size|hypervisor|tenancy|capability-flex)$')
            || key.matches('^[^/]+/instance-(cpu(-manufacturer|-sustained-clock-speed-mhz)?|memory|local-nvme)$')
            || key.matches('^[^/]+/instance-((ebs|network)-bandwidth|encryption-in-transit-supported)$')
            || key.matches('^[^/]+/instance-((gpu|accelerator)-(count|manufacturer|name)|gpu-memory)$')))
          message: karpenter.k8s.aws has no such label
    spec.template.metadata.labels.*: {maxLength: 63, pattern: '^$|^[A-Za-z\d]([\w.-]*[A-Za-z\d])?$'}
    spec.template.spec: {required: [nodeClassRef, requirements]}
    spec.template.spec.expireAfter: *period-or-never
    spec.template.spec.terminationGracePeriod: *period
    spec.template.spec.nodeClassRef:
      <<: *class-reference
      x-kubernetes-validations:
        - rule: '!has(oldSelf.group) || has(self.group) && oldSelf.group == self.group'
          message: the group cannot be changed
        - rule: '!has(oldSelf.kind) || has(self.kind) && oldSelf.kind == self.kind'
          message: the kind cannot be changed
    spec.template.spec.nodeClassRef.group: *api-group
    spec.template.spec.nodeClassRef.kind: *not-empty
    spec.template.spec.nodeClassRef.name: *not-empty
    spec.template.spec.requirements: *requirements
    spec.template.spec.requirements.[]: *requirement
    spec.template.spec.requirements.[].key:
      <<: *requirement-key
      x-kubernetes-validations:
        - *not-hostname
        - *known-core-label
        - *known-aws-label
        - {rule: self != 'karpenter.sh/nodepool', message: this label is always the NodePool's own name}
    spec.template.spec.requirements.[].values.[]: *requirement-value
    spec.template.spec.requirements.[].minValues: *min-values
    spec.template.spec.taints.[]: *taint
    spec.template.spec.taints.[].key: *taint-text
    spec.template.spec.taints.[].value: *taint-text
    spec.template.spec.taints.[].effect: *taint-effect
    spec.template.spec.taints.[].timeAdded: *time
    spec.template.spec.startupTaints.[]: *taint
    spec.template.spec.startupTaints.[].key: *taint-text
    spec.template.spec.startupTaints.[].value: *taint-text
    spec.template.spec.startupTaints.[].effect: *taint-effect
    spec.template.spec.startupTaints.[].timeAdded: *time
    status.resources.*: *quantity
    status.conditions: *conditions
    status.conditions.[]: *condition
    status.conditions.[].status: *condition-status
    status.conditions.[].lastTransitionTime: *time

NodeOverlay:
  shortNames: [overlays]
  schema:
    .: {required: [spec]}
    spec:
      required: [requirements]
      x-kubernetes-validations:
        - rule: '!(has(self.price) && has(self.priceAdjustment))'
          message: give price or priceAdjustment, not both
    spec.price: {pattern: '^([0-9]+[.])?[0-9]+$'}
    spec.priceAdjustment: {pattern: '^[-+](\d*\.)?\d+$|^\+(\d*\.)?\d+%$|^-(100|\d\d?(\.\d+)?)%$'}
    spec.weight: {minimum: 1, maximum: 10000}
    spec.capacity:
      x-kubernetes-validations:
        - rule: "!['cpu', 'ephemeral-storage', 'memory', 'pods'].exists(name, name in self)"
          message: an overlay cannot change cpu, ephemeral-storage, memory or pods
    spec.capacity.*: *quantity
    spec.requirements: *requirements
    spec.requirements.[]:
      <<: *requirement
      x-kubernetes-validations:
        - *in-has-values
        - *bound-is-a-number
        - rule: "!has(self.operator) || self.operator != 'NotIn' || has(self.values) && size(self.values) > 0"
          message: NotIn needs at least one value
    spec.requirements.[].values.[]: *requirement-value
    spec.requirements.[].key:
      <<: *requirement-key
      x-kubernetes-validations:
        - *not-hostname
        - *known-core-label
        - *known-aws-label
        - rule: "!self.matches('^karpenter[.]k8s[.]aws/(capacity-reservation|instance-tenancy|placement-group)')"
          message: an overlay cannot select by reservation, tenancy or placement group

EC2NodeClass:
  shortNames: [ec2nc, ec2ncs]
  schema:
    spec:
      required: [amiSelectorTerms, securityGroupSelectorTerms, subnetSelectorTerms]
      x-kubernetes-validations:
        - rule: has(self.role) != has(self.instanceProfile)
          message: give either role or instanceProfile
        - rule: has(self.amiFamily) || has(self.amiSelectorTerms) && self.amiSelectorTerms.exists(term, has(term.alias))
          message: amiFamily is needed unless the image is chosen by an alias
        - rule: >-
            !has(self.amiFamily) || self.amiFamily == 'Custom' || !has(self.amiSelectorTerms)
            || self.amiSelectorTerms.all(term,
            !has(term.alias) || term.alias.startsWith(self.amiFamily.lowerAscii() + '@'))
          message: amiFamily must be the alias's family, or Custom
      # Karpenter's fields that dovetail only reports.
      properties:
        connectionTracking:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            tcpEstablishedTimeout: {type: integer, minimum: 60, maximum: 432000}
            udpStreamTimeout: {type: integer, minimum: 60, maximum: 180}
            udpTimeout: {type: integer, minimum: 30, maximum: 60}
          x-kubernetes-validations:
            - rule: has(self.udpTimeout) || has(self.udpStreamTimeout) || has(self.tcpEstablishedTimeout)
              message: give at least one timeout
        cpuOptions:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            nestedVirtualization: {type: string, enum: [disabled, enabled]}
        networkInterfaces:
          type: array
          maxItems: 150
          items:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [networkCardIndex, deviceIndex, interfaceType]
            properties:
              networkCardIndex: {type: integer, minimum: 0}
              deviceIndex: {type: integer, minimum: 0}
              interfaceType: {type: string, enum: [efa-only, interface]}
          x-kubernetes-validations:
            - rule: >-
                size(self) == 0
                || self.exists(one, one.interfaceType == 'interface' && one.networkCardIndex + one.deviceIndex == 0)
              message: device 0 of card 0 must be listed, with the type interface
            - rule: >-
                self.all(one, self.exists_one(other,
                other.networkCardIndex == one.networkCardIndex && other.deviceIndex == one.deviceIndex))
              message: a device of a card is listed twice
            - rule: >-
                self.all(one, one.interfaceType != 'efa-only' || self.exists_one(other,
                other.networkCardIndex == one.networkCardIndex && other.interfaceType == 'efa-only'))
              message: a card takes only one efa-only interface
    spec.placementGroupSelector:
      x-kubernetes-validations:
        - {rule: has(self.id) != has(self.name), message: give either id or name}
    spec.placementGroupSelector.id: {pattern: '^pg-[a-z\d]+$'}
    spec.placementGroupSelector.name: *not-empty
    spec.role: *not-empty
    spec.instanceProfile: *not-empty
    spec.amiFamily: {enum: [AL2, AL2023, Bottlerocket, Custom, Windows2019, Windows2022, Windows2025], maxLength: 30}
    spec.amiSelectorTerms:
      minItems: 1
      maxItems: 30
      x-kubernetes-validations:
        - rule: size(self) == 1 || self.all(term, !has(term.alias))
          message: an alias must be the only term
    spec.amiSelectorTerms.[]:
      x-kubernetes-validations:
        - rule: has(self.alias) || has(self.id) || has(self.name) || has(self.ssmParameter) || has(self.tags)
          message: a term needs an alias, id, name, ssmParameter or tags
        - rule: >-
            [has(self.alias), has(self.id), has(self.name) || has(self.owner) || has(self.tags)]
            .filter(given, given).size() < 2
          message: an alias or an id must be alone in its term
    spec.amiSelectorTerms.[].alias:
      maxLength: 30
      pattern: '^(al2|al2023|bottlerocket)@.+$|^windows20(19|22|25)@latest$'
    spec.amiSelectorTerms.[].id: {pattern: 'ami-[a-z\d]'}
    spec.amiSelectorTerms.[].tags: &selector-tags
      maxProperties: 20
      x-kubernetes-validations:
        - &named-tags {rule: "!('' in self)", message: a tag needs a key}
    spec.amiSelectorTerms.[].tags.*: *not-empty
    # Like Karpenter, these three lists let a term mix its fields as long as another term does not.
    spec.subnetSelectorTerms:
      minItems: 1
      maxItems: 30
      x-kubernetes-validations:
        - rule: self.exists(term, !has(term.id) || !has(term.tags))
          message: give a term that has either an id or tags
    spec.subnetSelectorTerms.[]:
      x-kubernetes-validations:
        - {rule: has(self.id) || has(self.tags), message: a term needs an id or tags}
    spec.subnetSelectorTerms.[].id: {pattern: 'subnet-[a-z\d]'}
    spec.subnetSelectorTerms.[].tags: *selector-tags
    spec.subnetSelectorTerms.[].tags.*: *not-empty
    spec.securityGroupSelectorTerms:
      minItems: 1
      maxItems: 30
      x-kubernetes-validations:
        - rule: self.exists(term, !has(term.id) || !has(term.name) && !has(term.tags))
          message: an id must be alone in its term
        - rule: self.exists(term, !has(term.name) || !has(term.id) && !has(term.tags))
          message: a name must be alone in its term
    spec.securityGroupSelectorTerms.[]:
      x-kubernetes-validations:
        - {rule: has(self.id) || has(self.name) || has(self.tags), message: 'a term needs an id, a name or tags'}
    spec.securityGroupSelectorTerms.[].id: {pattern: 'sg-[a-z\d]'}
    spec.securityGroupSelectorTerms.[].tags: *selector-tags
    spec.securityGroupSelectorTerms.[].tags.*: *not-empty
    spec.capacityReservationSelectorTerms:
      minItems: 1
      maxItems: 30
      x-kubernetes-validations:
        - rule: >-
            self.exists(term,
            !has(term.id) || !has(term.instanceMatchCriteria) && !has(term.ownerID) && !has(term.tags))
          message: an id must be alone in its term
    spec.capacityReservationSelectorTerms.[]:
      x-kubernetes-validations:
        - rule: has(self.id) || has(self.instanceMatchCriteria) || has(self.tags)
          message: a term needs an id, instanceMatchCriteria or tags
    spec.capacityReservationSelectorTerms.[].id: {pattern: '^cr-[a-z\d]+$'}
    spec.capacityReservationSelectorTerms.[].instanceMatchCriteria: {enum: [open, targeted]}
    spec.capacityReservationSelectorTerms.[].ownerID: {pattern: '^\d{12}$'}
    spec.capacityReservationSelectorTerms.[].tags: *selector-tags
    spec.capacityReservationSelectorTerms.[].tags.*: *not-empty
    spec.blockDeviceMappings:
      maxItems: 50
      x-kubernetes-validations:
        - rule: size(self.filter(device, has(device.rootVolume) && device.rootVolume)) < 2
          message: only one device can be the root volume
    spec.blockDeviceMappings.[].ebs:
      x-kubernetes-validations:
        - rule: has(self.volumeSize) || has(self.snapshotID)
          message: a volume needs a volumeSize or a snapshotID
        - rule: '!has(self.volumeInitializationRate) || has(self.snapshotID) && size(self.snapshotID) > 0'
          message: volumeInitializationRate needs a snapshotID
    spec.blockDeviceMappings.[].ebs.volumeInitializationRate: {minimum: 100, maximum: 300}
    spec.blockDeviceMappings.[].ebs.volumeSize:
      # Up to 59000Gi, 64000G, 58Ti or 64T.
      pattern: '^((([1-4]\d|5[0-8]|[1-9])\d{0,3}|59\d{0,2}|59000)Gi?|(59\d{3}|6[0-3]\d{3}|64000)G|([1-4]\d|5[0-8]|[1-9])Ti?|(59|6[0-4])T)$'
      x-kubernetes-validations:
        - {rule: 'type(self) in [string]', message: 'a size needs a unit, as in 20Gi'}
    spec.blockDeviceMappings.[].ebs.volumeType: {enum: [gp2, gp3, io1, io2, sc1, st1, standard]}
    spec.instanceStorePolicy: {enum: [RAID0]}
    spec.ipPrefixCount: {minimum: 0}
    spec.metadataOptions.httpEndpoint: &switch {enum: [disabled, enabled]}
    spec.metadataOptions.httpProtocolIPv6: *switch
    spec.metadataOptions.httpPutResponseHopLimit: {minimum: 1, maximum: 64}
    spec.metadataOptions.httpTokens: {enum: [optional, required]}
    spec.tags:
      x-kubernetes-validations:
        - *named-tags
        - rule: >-
            !['eks:eks-cluster-name', 'karpenter.k8s.aws/ec2nodeclass', 'karpenter.sh/nodeclaim',
            'karpenter.sh/nodepool'].exists(key, key in self)
            && !self.exists(key, key.startsWith('kubernetes.io/cluster'))
          message: the tags that name an instance's cluster, EC2NodeClass, NodePool and NodeClaim cannot be set
    status.conditions.[]: *condition
    status.conditions.[].status: *condition-status
    status.conditions.[].lastTransitionTime: *time
