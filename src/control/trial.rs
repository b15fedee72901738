//! One small node that no pod has asked for, to show that launching works: as a dry run, or for `doctor --launch`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::action::{Action, Chain, Subject};
use super::decision::Cycle;
use super::order::{Order, Subnets, order};
use crate::api::{GI, MEMORY, PODS, Taint, names};
use crate::catalog::CapacityType;
use crate::format::Launch;
use crate::snapshot::{Offering, Pool, Snapshot, digest};

/// A smaller node may fail for its size alone.
const AMPLE_MEMORY: i64 = GI;
/// Keeps other pods off.
const TAINT: &str = "dovetail/doctor";
/// If `doctor` is killed, the controller ends its node after this.
const LIFETIME: Duration = Duration::from_hours(1);

/// The cheapest that is unlikely to fail for a cause of its own.
pub fn offering(snapshot: &Snapshot, is_meant: impl Fn(&Pool) -> bool) -> Option<&Offering> {
    let doubts = |offering: &Offering| {
        let (kind, room) = (snapshot.market.instance_type(offering), &offering.fitting.room);
        let is_roomy = offering.fitting.holds_daemons() && room.get(PODS) > 0 && room.get(MEMORY) >= AMPLE_MEMORY;
        (kind.is_exotic(), !is_roomy, offering.capacity_type != CapacityType::OnDemand)
    };
    let offerings = snapshot.market.offerings.iter().filter(|offering| is_meant(&snapshot.pools[offering.pool]));
    offerings.min_by(|a, b| doubts(a).cmp(&doubts(b)).then(a.price.total_cmp(&b.price)))
}

pub fn order_of(cycle: &Cycle<'_>, pool: &Pool, offering: &Offering) -> anyhow::Result<Order> {
    let launch = Launch {
        name: format!("dovetail-trial-{}", digest(&cycle.now)).into(),
        node_pool: pool.name.clone(),
        instance_type: cycle.snapshot.market.instance_type(offering).name.clone(),
        zone: offering.zone.clone(),
        capacity_type: offering.capacity_type,
        hourly_price: offering.price,
        labels: offering.labels.known().into(),
        allocatable: Arc::default(),
        requests: Default::default(),
        daemon_sets: Vec::new(),
        fallback_zones: Default::default(),
        fallback_types: Vec::new(),
        flexible_types: Vec::new(),
        pods: Vec::new(),
    };
    order(cycle, pool, &launch, None, &mut Subnets::new(cycle))
}

/// A static pool would give up one of its own nodes for the extra one, so it is passed over.
pub fn first_chain(cycle: &Cycle<'_>) -> anyhow::Result<Chain> {
    let snapshot = cycle.snapshot;
    let offering = offering(snapshot, |pool| pool.replicas().is_none()).with_context(|| {
        format!("no NodePool that is not static can launch a node. {}", snapshot.warnings.join(". "))
    })?;
    let mut pool = snapshot.pools[offering.pool].clone();
    let blueprint = &mut Arc::make_mut(&mut pool.object).spec.template;
    blueprint.metadata.annotations.insert(names::DO_NOT_DISRUPT.into(), "true".into());
    blueprint.spec.taints.push(Taint::new(TAINT, "NoSchedule"));
    blueprint.spec.expire_after = Some(LIFETIME.into());
    let Order { mut claim, templates, .. } = order_of(cycle, &pool, offering)?;
    // The changes above are no drift.
    let hashes = snapshot.pools[offering.pool].baseline_annotations();
    claim.metadata.annotations.extend(hashes.filter_map(|(key, hash)| Some((key, hash?))));
    let subject = Subject::NewClaim(claim.metadata.name.clone());
    let templates = templates.into_values().map(|spec| Action::CreateTemplate { pool: pool.name.clone(), spec });
    Ok(Chain { subject, actions: templates.chain([Action::CreateClaim(claim.into())]).collect(), rest: Duration::ZERO })
}
