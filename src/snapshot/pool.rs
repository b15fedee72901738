//! NodePools, each joined to its EC2NodeClass.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::handover::{LeftToKarpenter, as_meant_for_dovetail};
use super::selector::{Labelled, Requirement, Selector};
use super::sizing::{Family, Sizer};
use super::stored::{self, Annotation, Change};
use super::{Assumptions, MinValuesPolicy, SnapshotError, placement};
use crate::api::{
    self, ClaimBlueprint, Expression, ImageStatus, Kubelet, Labels, Metadata, NodeClass, NodeClassSpec, NodePool,
    Objects, Operator, PlacementGroup, ReservationStatus, Resources, Taint, Text, names,
};
use crate::catalog::PUBLIC_ADDRESS;

pub type PoolId = usize;

/// Of all static pools together: twice what Kubernetes supports in one cluster.
const MOST_STATIC_NODES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Pool {
    pub name: Text,
    pub object: Arc<NodePool>,
    pub class: Arc<NodeClass>,
    /// Template labels included.
    pub requirements: Selector,
    pub min_values: Vec<(Text, usize)>,
    pub min_values_policy: MinValuesPolicy,
    pub placement_group: Option<PlacementGroup>,
    pub limits: Resources,
    pub sizer: Sizer,
    /// Why it can launch nothing, if so.
    pub unusable: Option<Unusable>,
    /// EC2 has lately refused its launches, or its nodes have failed to join.
    pub is_failing: bool,
    /// Another provider's pool, whose nodes are not dovetail's to touch.
    pub foreign: bool,
    /// The input has no NodePool, and this one stands in.
    pub is_assumed: bool,
    has_public_addresses: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unusable {
    #[error("its class is a {kind}.{group}, and dovetail launches only EC2NodeClasses")]
    Foreign { kind: Text, group: Text },
    #[error("it is being deleted")]
    Deleted,
    #[error("its EC2NodeClass {name} {problem}")]
    Class { name: Text, problem: Text },
    #[error("Windows nodes cannot join an IPv6 cluster")]
    Windows,
    #[error("spec.replicas: {0} takes the static pools past {MOST_STATIC_NODES} nodes, the limit")]
    TooLarge(usize),
    #[error("{0}")]
    BackingOff(Text),
    #[error("dovetail leaves it to Karpenter, since {0}")]
    Karpenters(LeftToKarpenter),
}

impl Pool {
    /// Changes with every edit to its spec or its class's.
    pub fn configuration(&self) -> Text {
        digest(&[&self.object.metadata, &self.class.metadata].map(|object| (&object.uid, object.generation)))
    }

    pub fn left_to_karpenter(&self) -> Option<LeftToKarpenter> {
        if let Some(Unusable::Karpenters(why)) = self.unusable { Some(why) } else { None }
    }

    pub fn baseline_annotations(&self) -> impl Iterator<Item = Change> {
        self.baseline().into_iter().map(|(annotation, hash)| annotation.set(&hash))
    }

    /// Dollars an hour for each node.
    pub fn address_price(&self) -> f64 {
        if self.has_public_addresses { PUBLIC_ADDRESS } else { 0.0 }
    }

    pub fn weight(&self) -> i64 {
        self.object.spec.weight.0
    }

    pub fn taints(&self) -> &[Taint] {
        &self.object.spec.template.spec.taints
    }

    /// The fixed size of a static pool.
    pub fn replicas(&self) -> Option<usize> {
        self.object.spec.replicas.map(|count| usize::try_from(count.0).unwrap_or(0))
    }

    pub fn allows(&self, key: &str, value: Option<&Text>) -> bool {
        self.requirements.0.iter().filter(|rule| rule.key == key).all(|rule| rule.allows(value))
    }

    pub fn custom_keys(&self) -> BTreeSet<&Text> {
        self.requirements.0.iter().map(|rule| &rule.key).filter(|key| names::is_custom(key)).collect()
    }

    /// The labels whose values a launch chooses, beside its type, zone and capacity type.
    pub fn open_keys(&self) -> impl Iterator<Item = &str> {
        let options = [names::TENANCY, names::PARTITION, names::RESERVATION_ID, names::RESERVATION_TYPE];
        self.custom_keys().into_iter().map(Text::as_str).chain(options)
    }

    pub fn open_labels(&self, labels: &Labels) -> Labels {
        let open = self.open_keys().filter_map(|key| labels.get_key_value(key));
        open.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn reservation(&self, id: &Text) -> Option<&ReservationStatus> {
        self.class.status.capacity_reservations.iter().find(|held| held.id == *id)
    }

    /// The allowed values of a label that the pool spells out.
    pub fn listed_values(&self, key: &str) -> BTreeSet<&Text> {
        let named = self.requirements.0.iter().filter(|rule| rule.key == key).flat_map(|rule| &rule.values);
        named.filter(|value| self.allows(key, Some(value))).collect()
    }

    pub fn reaches(&self, zone: &str) -> bool {
        let subnets = &self.class.status.subnets;
        subnets.is_empty() || subnets.iter().any(|subnet| subnet.zone == zone)
    }

    /// Whether a node that was launched into the reservation now runs on at the on-demand price.
    pub fn has_lost_reservation(&self, id: &Text, now: jiff::Timestamp) -> bool {
        let NodeClass { spec, status, .. } = &*self.class;
        let is_known = !spec.capacity_reservation_selector_terms.is_empty() || !status.subnets.is_empty();
        match self.reservation(id) {
            Some(held) => held.end_time.is_some_and(|end| end <= now),
            None => is_known,
        }
    }

    /// The class's first image that suits such a node.
    pub fn image_for(&self, labels: &impl Labelled) -> Option<&Text> {
        let suits = |image: &&ImageStatus| image.requirements.iter().all(|rule| Requirement::from(rule).holds(labels));
        self.class.status.amis.iter().find(suits).map(|image| &image.id)
    }

    /// Hashes of what a node keeps for life, by the annotation that records each on its NodeClaim. Requirements are held
    /// against the node's labels instead.
    pub fn baseline(&self) -> Vec<(Annotation<Text>, Text)> {
        let status = &self.class.status;
        let ids = |ids: BTreeSet<&Text>| (!ids.is_empty()).then(|| digest(&ids));
        let hashes = [
            (stored::POOL_HASH, Some(template_hash(self.object.spec.template.clone()))),
            (stored::CLASS_HASH, (!self.class.metadata.uid.is_empty()).then(|| class_hash(&self.class))),
            (stored::GROUPS_HASH, ids(status.security_groups.iter().map(|group| &group.id).collect())),
            (stored::IMAGES_HASH, ids(status.amis.iter().map(|image| &image.id).collect())),
        ];
        hashes.into_iter().filter_map(|(key, hash)| Some((key, hash?))).collect()
    }
}

pub fn template_hash(mut template: ClaimBlueprint) -> Text {
    template.spec.requirements.clear();
    digest(&template)
}

/// Selectors are left out: what they resolve to is held against the node instead.
pub fn class_hash(class: &NodeClass) -> Text {
    stored::SNAPSHOT_HASH.read(&class.metadata).unwrap_or_else(|| {
        digest(&NodeClassSpec {
            subnet_selector_terms: Vec::new(),
            security_group_selector_terms: Vec::new(),
            ami_selector_terms: Vec::new(),
            capacity_reservation_selector_terms: Vec::new(),
            ip_prefix_count: None,
            ..class.spec.clone()
        })
    })
}

/// Sixteen hex digits, the same in every release for the same JSON.
pub fn digest(value: &impl Serialize) -> Text {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    json.sort_all_objects();
    Sha256::digest(json.to_string())[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}

pub fn read(
    objects: &Objects,
    assumptions: &Assumptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Pool>, SnapshotError> {
    let mut pools: Vec<_> = objects.node_pools.values().map(|pool| join(pool.clone(), objects, assumptions)).collect();
    if pools.is_empty() {
        if objects.header().is_some() {
            warnings.push("the cluster has no NodePool: this plan assumes one, and `optimize` launches nothing".into());
        }
        pools.push(join(implicit_pool().into(), objects, assumptions));
    }
    limit_static_nodes(objects, &mut pools)?;
    for pool in &pools {
        warnings.extend(pool.unusable.iter().map(|why| format!("NodePool {} launches nothing: {why}", pool.name)));
        report_unhonoured(pool, warnings);
    }
    Ok(pools)
}

/// In a live cluster one absurd pool must not stop the others, so the largest are set aside.
fn limit_static_nodes(objects: &Objects, pools: &mut [Pool]) -> Result<(), SnapshotError> {
    let mut by_size: Vec<_> = pools.iter_mut().filter_map(|pool| Some((pool.replicas()?, pool))).collect();
    by_size.sort_by_key(|(replicas, _)| *replicas);
    let mut total = 0_usize;
    for (replicas, pool) in by_size {
        total = total.saturating_add(replicas);
        if total > MOST_STATIC_NODES {
            let why = Unusable::TooLarge(replicas);
            if objects.header().is_none() {
                return Err(SnapshotError(format!("{}: {why}", objects.cite(api::NODE_POOL.kind, &pool.name))));
            }
            pool.unusable = Some(why);
        }
    }
    Ok(())
}

/// On-demand amd64 types of the c, m and r families, from generation 5.
pub fn implicit_pool() -> NodePool {
    let one_of = |key, values: &[&str]| Expression::one_of(key, values.iter().copied().map(Text::from));
    let mut pool =
        NodePool { metadata: Metadata { name: "default".into(), ..Metadata::default() }, ..NodePool::default() };
    pool.spec.template.spec.requirements = vec![
        one_of(names::OS, &["linux"]),
        one_of(names::ARCH, &["amd64"]),
        one_of(names::CAPACITY_TYPE, &["on-demand"]),
        one_of(names::CATEGORY, &["c", "m", "r"]),
        Expression { operator: Operator::Gt, ..one_of(names::GENERATION, &["4"]) },
    ];
    pool
}

fn join(object: Arc<NodePool>, objects: &Objects, assumptions: &Assumptions) -> Pool {
    let is_beside_karpenter = objects.header().is_some_and(|header| header.beside_karpenter.0);
    let left_to_karpenter = LeftToKarpenter::of(&object).filter(|_| is_beside_karpenter);
    let object = as_meant_for_dovetail(object);
    let (name, blueprint) = (object.metadata.name.clone(), &object.spec.template);
    let reference = &blueprint.spec.node_class_ref;
    let class_name = reference.name.non_empty().cloned().unwrap_or_else(|| "default".into());
    let found = objects.node_classes.get(&class_name).filter(|_| reference.is_ec2());
    let class = found.cloned().unwrap_or_else(|| {
        NodeClass { metadata: Metadata { name: class_name.clone(), ..Metadata::default() }, ..NodeClass::default() }
            .into()
    });
    let converted = object.metadata.annotation("compatibility.karpenter.sh/v1beta1-kubelet-conversion");
    let converted: Option<Kubelet> = converted.and_then(|json| api::decode(json).ok());
    let kubelet = blueprint.spec.kubelet.as_ref().or(converted.as_ref()).filter(|kubelet| !api::is_default(*kubelet));
    let sizer = Sizer::new(
        &class.spec,
        kubelet.unwrap_or(&class.spec.kubelet),
        assumptions.memory_overhead,
        assumptions.reserved_enis,
    );

    let header = objects.header();
    let of_class = |problem: &str| Some(Unusable::Class { name: class_name.clone(), problem: problem.into() });
    let unusable = if !reference.is_ec2() {
        Some(Unusable::Foreign { kind: reference.kind.clone(), group: reference.group.clone() })
    } else if let Some(why) = left_to_karpenter {
        Some(Unusable::Karpenters(why))
    } else if object.metadata.is_deleting() {
        Some(Unusable::Deleted)
    } else if header.is_some_and(|header| {
        header.unreadable.iter().any(|one| one.kind == api::NODE_CLASS.kind && one.name == class_name)
    }) {
        of_class("cannot be read")
    } else if found.is_none() && !objects.node_classes.is_empty() {
        of_class("does not exist")
    } else if class.metadata.is_deleting() {
        of_class("is being deleted")
    } else if sizer.family == Family::Windows && header.is_some_and(|header| header.ipv6.0) {
        Some(Unusable::Windows)
    } else if let Some(problem) = header.and_then(|header| header.unready_classes.get(&reference.name)) {
        of_class(problem)
    } else {
        header.and_then(|header| header.pool_backoffs.get(&name)).cloned().map(Unusable::BackingOff)
    };
    let is_failing = header.is_some_and(|header| {
        header.failing_pools.contains(&name) || (header.launches_failing.0 && header.failing_pools.is_empty())
    });
    let stated = &blueprint.spec.requirements;
    let has_public_subnet = header.is_some_and(|header| header.public_classes.contains(&class.metadata.name));
    Pool {
        has_public_addresses: class.spec.associate_public_ip_address.map_or(has_public_subnet, |flag| flag.0),
        requirements: Selector::of_expressions(stated).and(Selector::of_labels(&blueprint.metadata.labels)),
        min_values: stated
            .iter()
            .filter_map(|rule| Some((rule.key.clone(), usize::try_from(rule.min_values?.0).ok()?)))
            .collect(),
        min_values_policy: assumptions.min_values_policy,
        placement_group: placement::group_of(&class, header),
        limits: (&object.spec.limits).into(),
        foreign: !reference.is_ec2(),
        is_assumed: objects.node_pools.is_empty(),
        name,
        class,
        sizer,
        unusable,
        is_failing,
        object,
    }
}

fn report_unhonoured(pool: &Pool, warnings: &mut Vec<String>) {
    let spec = &pool.object.spec;
    let mut report = |object: String, field: String, effect: &str| warnings.push(format!("{object}: {field} {effect}"));
    let (this, class) = (format!("NodePool {}", pool.name), format!("EC2NodeClass {}", pool.class.metadata.name));
    for (object, section, fields) in [
        (&this, "spec", &spec.other),
        (&this, "spec.disruption", &spec.disruption.other),
        (&this, "spec.template.spec", &spec.template.spec.other),
        (&class, "spec", &pool.class.spec.other),
    ] {
        fields.keys().for_each(|field| report(object.clone(), format!("{section}.{field}"), "is not honoured"));
    }
    for field in pool.sizer.unreadable_settings() {
        report(class.clone(), format!("spec.kubelet.{field}"), "is not a quantity, so the default is assumed");
    }
    if pool.placement_group.as_ref().is_some_and(|group| group.strategy.is_none()) {
        let effect = "has not been looked up in EC2, so this plan does not keep to the limits of the group's strategy";
        report(class.clone(), "spec.placementGroupSelector".into(), effect);
    }
    if pool.sizer.family == Family::Bottlerocket && pool.sizer.kubelet.pods_per_core.is_some() {
        report(class.clone(), "spec.kubelet.podsPerCore".into(), "is not honoured: Bottlerocket has no such setting");
    }
    let policy = spec.disruption.consolidation_policy.as_str();
    if !["", "WhenEmpty", "WhenEmptyOrUnderutilized", "WhenUnderutilized", names::BALANCED].contains(&policy) {
        let effect = format!("{policy} is not honoured: it is read as WhenEmptyOrUnderutilized, under --min-saving");
        report(this.clone(), "spec.disruption.consolidationPolicy".into(), &effect);
    }
    for (index, budget) in spec.disruption.budgets.iter().flatten().enumerate() {
        for name in budget.reasons.iter().filter(|name| super::Reason::parse(name).is_none()) {
            let effect =
                format!("has {name:?}, which is not Empty, Underutilized or Drifted, so it counts for every reason");
            report(this.clone(), format!("spec.disruption.budgets[{index}].reasons"), &effect);
        }
        for name in
            budget.reasons.iter().filter(|name| super::Reason::parse(name).is_some_and(super::Reason::is_forced))
        {
            report(
                this.clone(),
                format!("spec.disruption.budgets[{index}].reasons"),
                &format!("has {name}, which no budget limits"),
            );
        }
        for field in budget.other.keys() {
            report(this.clone(), format!("spec.disruption.budgets[{index}].{field}"), "is not honoured");
        }
        if !super::budgets::is_readable(budget) {
            report(
                this.clone(),
                format!("spec.disruption.budgets[{index}]"),
                "cannot be read, so it allows no disruption",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn digests_never_change_since_a_new_one_would_replace_every_node() {
        let value = serde_json::json!({"role": "node", "kubelet": {"maxPods": 20}});
        assert_eq!(super::digest(&value), "9c930522bac9a182");
    }
}
