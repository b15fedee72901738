//! A planned node as a NodeClaim, with its whole CreateFleet request and the launch templates that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;

use super::classes::{Readiness, readiness};
use super::decision::Cycle;
use super::fleet::{CLUSTER_UID_TAG, pool_tags};
use super::template::{Placement, TemplateSpec};
use super::user_data::NodeSetup;
use super::world::Resolved;
use crate::api::{
    self, Expression, Labels, Metadata, NodeClaim, NodeClaimSpec, OwnerReference, PODS, Quantity, Taint, Text, names,
};
use crate::catalog::CapacityType;
use crate::format::Launch;
use crate::snapshot::stored::{self, Choice, LaunchOrder, Site};
use crate::snapshot::{Circuit, Labelled, OfferingLabels, Pool, Snapshot};

/// Karpenter's CRD takes no more.
const MOST_REQUIREMENTS: usize = 100;

/// The labels that a claim of the pool has when it runs as this type, with the type's place in the catalog.
pub fn labels_as(
    snapshot: &Snapshot,
    pool: &Pool,
    labels: &Labels,
    instance_type: &str,
) -> Option<(usize, OfferingLabels)> {
    let position = snapshot.market.catalog.position(instance_type)?;
    let custom = pool.open_labels(labels);
    Some((
        position,
        snapshot.market.labels(pool, position, labels.get(names::ZONE)?, CapacityType::of(labels), &custom),
    ))
}

/// Lifecycle labels come with each stage, and the aliases from the kubelet and the EBS driver.
pub fn claim_labels(mut labels: Labels) -> Labels {
    labels.retain(|key, _| {
        names::canonical(key) == key.as_str() && *key != names::REGISTERED && *key != names::INITIALIZED
    });
    labels
}

/// A kubelet may not give itself labels of Kubernetes' own domains; and those of the type or zone would multiply templates.
fn kubelet_labels(pool: &Pool, launch: &Launch) -> Labels {
    let is_reserved = |key: &str| {
        key.split_once('/').is_some_and(|(domain, _)| domain.ends_with("kubernetes.io") || domain.ends_with("k8s.io"))
    };
    let own = |key: &Text| {
        (pool.custom_keys().contains(key) && !is_reserved(key))
            || *key == names::NODE_POOL
            || *key == names::CAPACITY_TYPE
    };
    let mut labels: Labels =
        launch.labels.iter().filter(|(key, _)| own(key)).map(|(key, value)| (key.clone(), value.clone())).collect();
    labels.insert(names::DO_NOT_SYNC_TAINTS.into(), "true".into());
    labels
}

/// The addresses that launches have taken of each subnet since its free ones were counted.
#[derive(Default)]
pub struct Subnets(BTreeMap<Text, i64>);

impl Subnets {
    pub fn new(cycle: &Cycle<'_>) -> Self {
        let mut taken = Self::default();
        for one in cycle.managed.iter().filter(|one| one.node.booting) {
            if let Some(order) = stored::LAUNCH.read(&one.claim.metadata) {
                *taken.0.entry(order.subnet).or_default() += one.node.allocatable.get(PODS);
            }
        }
        taken
    }

    /// Of these subnets and their free addresses, the one with the most left.
    fn take<'a>(&mut self, subnets: impl Iterator<Item = (&'a Text, i64)>, addresses: i64) -> Option<Text> {
        let (id, _) = subnets.max_by_key(|(id, free)| free - self.0.get(*id).unwrap_or(&0))?;
        *self.0.entry(id.clone()).or_default() += addresses;
        Some(id.clone())
    }
}

pub struct Order {
    pub claim: NodeClaim,
    pub request: LaunchOrder,
    pub templates: BTreeMap<Text, Arc<TemplateSpec>>,
}

/// `circuit` is that of the disruption that the node is launched for.
pub fn order(
    cycle: &Cycle<'_>,
    pool: &Pool,
    launch: &Launch,
    circuit: Option<Circuit>,
    subnets: &mut Subnets,
) -> anyhow::Result<Order> {
    let Readiness::Ready(resolved) = readiness(&pool.class, &cycle.world.readings, cycle.recent) else {
        anyhow::bail!("its EC2NodeClass is not resolved");
    };
    let mut tags = pool_tags(&cycle.config.cluster_name, &pool.name, &pool.class);
    let addresses = launch.allocatable.get(PODS).and_then(|pods| pods.parse().ok()).unwrap_or(1);
    let subnet = subnets
        .take(open_subnets(cycle.snapshot, resolved, &launch.zone), addresses)
        .context("the EC2NodeClass has no subnet in the zone")?;
    let (mut choices, mut templates) = (Vec::new(), BTreeMap::new());
    for (zone, instance_type) in [(&launch.zone, &launch.instance_type)].into_iter().chain(launch.fallbacks()) {
        let elsewhere = if *zone == launch.zone {
            None
        } else {
            let Some(subnet) = subnets.take(open_subnets(cycle.snapshot, resolved, zone), 0) else { continue };
            Some(Site { zone: zone.clone(), subnet })
        };
        let spec = template(cycle, pool, launch, instance_type, &tags)?;
        let (template, image) = (spec.name(), spec.image.clone());
        templates.insert(template.clone(), spec.into());
        choices.push(Choice { instance_type: instance_type.clone(), template, image, elsewhere });
    }
    let cluster_uid = cycle.world.cluster_uid().context("the cluster's identity is not known")?;
    tags.extend([(names::NODE_CLAIM.into(), launch.name.clone()), (CLUSTER_UID_TAG.into(), cluster_uid.clone())]);
    let (zone, capacity_type, context) = (launch.zone.clone(), launch.capacity_type, pool.class.spec.context.clone());
    let block_end = launch.labels.get(names::RESERVATION_ID).and_then(|id| pool.reservation(id)?.block_end());
    let request = LaunchOrder { zone, subnet, capacity_type, choices, tags, context, retries: 0, block_end };
    Ok(Order { claim: claim(pool, launch, &request, circuit), request, templates })
}

/// The zone's subnets that are not known to be full, with their free addresses.
fn open_subnets<'a>(
    snapshot: &'a Snapshot,
    resolved: &'a Resolved,
    zone: &'a Text,
) -> impl Iterator<Item = (&'a Text, i64)> {
    let in_zone = resolved.status.subnets.iter().filter(move |subnet| subnet.zone == *zone);
    let open = in_zone.filter(|subnet| !snapshot.market.unavailable.is_full(subnet));
    open.map(|subnet| (&subnet.id, resolved.free_addresses.get(&subnet.id).copied().unwrap_or(0)))
}

fn template(
    cycle: &Cycle<'_>,
    pool: &Pool,
    launch: &Launch,
    instance_type: &str,
    tags: &Labels,
) -> anyhow::Result<TemplateSpec> {
    let (snapshot, blueprint) = (cycle.snapshot, &pool.object.spec.template.spec);
    let cluster = cycle.world.readings.bootstrap.value().context("the cluster's settings are not known")?;
    let (position, labels) =
        labels_as(snapshot, pool, &launch.labels, instance_type).context("the type is not in the catalog")?;
    let capacity = snapshot.market.fitting(pool, position, &labels, snapshot.daemons()).size.capacity;
    let unregistered = [Taint::new(names::UNREGISTERED_TAINT, "NoExecute")];
    let setup = NodeSetup {
        cluster,
        family: pool.sizer.family,
        kubelet: &pool.sizer.kubelet,
        max_pods: capacity.get(PODS),
        labels: kubelet_labels(pool, launch),
        taints: [&blueprint.taints[..], &blueprint.startup_taints, &unregistered].concat(),
        raid0: pool.sizer.raid0,
        own: &pool.class.spec.user_data,
    };
    let wants_efa = [names::EFA, names::CLAIMED_EFAS].iter().any(|name| launch.requests.contains_key(*name));
    Ok(TemplateSpec {
        image: pool.image_for(&labels).context("no image of the EC2NodeClass suits the type")?.clone(),
        user_data: setup.render().with_context(|| format!("EC2NodeClass {}", pool.class.metadata.name))?,
        is_spot: launch.capacity_type == CapacityType::Spot,
        reservation: labels.label(names::RESERVATION_ID).cloned(),
        efa_interfaces: if wants_efa { capacity.get(names::EFA) } else { 0 },
        is_capacity_block: labels.label(names::RESERVATION_TYPE).is_some_and(|kind| *kind == names::CAPACITY_BLOCK),
        placement: Placement::of(&labels),
        tags: tags.clone(),
        ..TemplateSpec::of_class(&pool.class, cluster.is_ipv6())
    })
}

/// As dovetail launches it itself.
fn claim(pool: &Pool, launch: &Launch, request: &LaunchOrder, circuit: Option<Circuit>) -> NodeClaim {
    let (blueprint, labels) = (&pool.object.spec.template, claim_labels(Labels::clone(&launch.labels)));
    let types =
        [&launch.instance_type].into_iter().chain(&launch.fallback_types).chain(&launch.flexible_types).cloned();
    let zones = [&launch.zone].into_iter().chain(launch.fallback_zones.keys()).cloned();
    let settled = [names::CAPACITY_TYPE].into_iter().chain(pool.custom_keys().into_iter().map(Text::as_str));
    let settled = settled.filter_map(|key| Some(Expression::one_of(key, [labels.get(key)?.clone()])));
    let requirements = [Expression::one_of(names::INSTANCE_TYPE, types), Expression::one_of(names::ZONE, zones)]
        .into_iter()
        .chain(settled)
        .chain(blueprint.spec.requirements.iter().cloned());
    let mut claim = claim_of(pool, launch, circuit);
    claim.spec.requirements = requirements.take(MOST_REQUIREMENTS).collect();
    let profile = (names::PROFILE_NAME.into(), pool.class.status.instance_profile.non_empty().cloned());
    let own = pool.baseline_annotations().chain([stored::LAUNCH.set(request), profile]);
    claim.metadata.annotations.extend(own.filter_map(|(key, value)| Some((key, value?))));
    (claim.metadata.labels, claim.metadata.finalizers) = (labels.into(), vec![names::FINALIZER.into()]);
    claim
}

/// What a claim has whoever launches it. It lacks labels and requirements.
pub fn claim_of(pool: &Pool, launch: &Launch, circuit: Option<Circuit>) -> NodeClaim {
    let blueprint = &pool.object.spec.template;
    let mut spec =
        NodeClaimSpec { requirements: Vec::new(), kubelet: None, other: Default::default(), ..blueprint.spec.clone() };
    // A pool that was stored before the CRDs had their rules may lack what they demand of a claim.
    (spec.node_class_ref.group, spec.node_class_ref.kind) =
        (api::NODE_CLASS.group().into(), api::NODE_CLASS.kind.into());
    spec.expire_after.iter_mut().chain(&mut spec.termination_grace_period).for_each(api::Period::respell_for_crd);
    let requests =
        launch.requests.iter().filter_map(|(name, amount)| Some((name.clone(), Quantity::parse(amount).ok()?)));
    spec.resources.requests = requests.collect();

    let nominated = (!launch.pods.is_empty()).then(|| stored::NOMINATED_PODS.set(&launch.pods));
    let purpose = circuit.map(|circuit| stored::LAUNCHED_FOR.set(&circuit));
    let mut annotations = blueprint.metadata.annotations.clone();
    annotations.extend(nominated.into_iter().chain(purpose).filter_map(|(key, value)| Some((key, value?))));
    let owner = OwnerReference {
        api_version: api::NODE_POOL.api_version.into(),
        kind: api::NODE_POOL.kind.into(),
        name: pool.name.clone(),
        uid: pool.object.metadata.uid.clone(),
        ..OwnerReference::default()
    };
    let metadata =
        Metadata { name: launch.name.clone(), annotations, owner_references: vec![owner], ..Metadata::default() };
    NodeClaim { metadata, spec, ..NodeClaim::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_spread_over_a_zones_subnets_by_free_addresses() {
        let (roomy, tight, mut subnets): (Text, Text, _) = ("roomy".into(), "tight".into(), Subnets::default());
        let taken =
            [40; 3].map(|addresses| subnets.take([(&roomy, 100), (&tight, 50)].into_iter(), addresses).unwrap());
        assert_eq!(taken, ["roomy", "roomy", "tight"]);
        assert_eq!(subnets.take(std::iter::empty(), 1), None);
    }
}
