//! What the week adds to its days: spot, its interruptions, and a Savings Plan.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;

use super::replay::{HOURS_A_DAY, Service};
use super::stage::Stage;
use crate::api::{Text, names};
use crate::catalog::{CapacityType, Commitments, PlanType, SavingsPlan};
use crate::snapshot::Node;

pub const DAYS: usize = 7;
/// Of the quietest hour's fleet, packed greedily and on demand.
const COVERED_SHARE: f64 = 0.6;
const DISCOUNT: f64 = 0.27;
/// That a spot pool loses all of its nodes in an hour. It is far above AWS's figures, so that a week shows some.
const INTERRUPTION_CHANCE: f64 = 0.005;

/// Unless commitments are given, buys a Compute Savings Plan. Then every second service may run on spot.
pub fn prepare(stage: &mut Stage<'_>, services: &mut [Service]) -> anyhow::Result<()> {
    if stage.study.commitments.is_none() && !stage.study.options.list_price {
        stage.study.commitments = Some(savings_plan(stage, services)?);
    }
    for pool in stage.cluster.node_pools.values_mut().map(Arc::make_mut) {
        let markets = pool.spec.template.spec.requirements.iter_mut().filter(|rule| rule.key == names::CAPACITY_TYPE);
        markets.for_each(|rule| rule.values.push(CapacityType::Spot.as_str().into()));
    }
    for service in services.iter_mut().step_by(2) {
        let selector = &mut Arc::make_mut(&mut service.workload).spec.template.spec.node_selector;
        selector.insert(names::CAPACITY_TYPE.into(), CapacityType::OnDemand.as_str().into());
    }
    Ok(())
}

fn savings_plan(stage: &Stage<'_>, services: &[Service]) -> anyhow::Result<Commitments> {
    let pods_at = |hour: &usize| services.iter().map(|service| service.replicas[*hour]).sum::<usize>();
    let mut trough = stage.clone();
    trough.scale(services, (0..HOURS_A_DAY).min_by_key(pods_at).unwrap_or(0));
    trough.provision()?;
    let plan = SavingsPlan {
        id: None,
        r#type: PlanType::Compute,
        family: None,
        hourly_commitment: trough.observe()?.bill(0.0).compute * COVERED_SHARE * (1.0 - DISCOUNT),
        discount: Some(DISCOUNT),
        end: None,
        rates: Default::default(),
    };
    Ok(Commitments::new(stage.study.catalog.region.clone(), vec![plan], Vec::new()))
}

/// The same pools are hit in the same hours under either strategy.
pub fn interrupt(stage: &mut Stage<'_>, hour: usize) -> anyhow::Result<()> {
    let is_hit = |node: &&Node| {
        let draw = (stage.study.options.seed, hour, node.instance_type(), node.labels.get(names::ZONE));
        node.billed_as == CapacityType::Spot
            && ChaCha8Rng::seed_from_u64(FxBuildHasher.hash_one(draw)).random_bool(INTERRUPTION_CHANCE)
    };
    let lost: BTreeSet<Text> = stage.observe()?.nodes.iter().filter(is_hit).map(|node| node.name.clone()).collect();
    stage.lose(&lost);
    Ok(())
}
