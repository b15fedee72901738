//! What protections and flags hold back, found by planning without them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Study;
use crate::api::{Metadata, Objects, names};
use crate::format::{HOURS_A_MONTH, Options, Plan, Strategy, dollars};
use crate::plan::objection_to_removing;
use crate::render::{money, price};
use crate::snapshot::{Snapshot, stored};

const ANNOTATIONS: [&str; 7] = [
    names::DO_NOT_DISRUPT,
    names::DO_NOT_EVICT,
    names::SAFE_TO_EVICT,
    names::DO_NOT_CONSOLIDATE,
    names::SCALE_DOWN_DISABLED,
    names::PAUSE,
    stored::SPARED_UNTIL.key,
];
/// A second snapshot of a larger cluster would take too long, and too much memory.
const MOST_NODES: usize = 1_000;
const ROUGH_GAP: f64 = 0.02;
/// Of the bill. Less could be the search's luck.
const REAL_SHARE: f64 = 0.02;
const MOST_CAUSES: usize = 3;

/// Takes every protection off the object, and leaves it shared if it has none.
pub fn unprotect<T: Clone>(object: &mut Arc<T>, read: fn(&T) -> &Metadata, write: fn(&mut T) -> &mut Metadata) {
    if ANNOTATIONS.iter().any(|key| read(object).annotation(key).is_some()) {
        write(Arc::make_mut(object)).annotations.retain(|key, _| !ANNOTATIONS.contains(&key.as_str()));
    }
}

/// With no PodDisruptionBudget, protecting annotation or NodePool policy, and no flag that keeps a node.
pub fn unprotected<'a>(study: &Study<'a>, objects: &Objects) -> (Study<'a>, Objects) {
    let (mut study, mut objects) = study.detach(objects);
    study.options = Options { consolidate: true, strategy: Strategy::Optimal, ..study.options };
    objects.disruption_budgets.clear();
    objects.pods.values_mut().for_each(|pod| unprotect(pod, |pod| &pod.metadata, |pod| &mut pod.metadata));
    objects.nodes.values_mut().for_each(|node| unprotect(node, |node| &node.metadata, |node| &mut node.metadata));
    objects
        .node_claims
        .values_mut()
        .for_each(|claim| unprotect(claim, |claim| &claim.metadata, |claim| &mut claim.metadata));
    objects
        .namespaces
        .values_mut()
        .for_each(|space| unprotect(space, |space| &space.metadata, |space| &mut space.metadata));
    objects.node_pools.values_mut().for_each(|pool| Arc::make_mut(pool).spec.disruption = Default::default());
    (study, objects)
}

/// Tells the plan what a verified one would save beyond it, if that is much. `time` is what is left for it.
pub fn note_held_back(study: &Study<'_>, objects: &Objects, snapshot: &Snapshot, plan: &mut Plan, time: Duration) {
    if study.options.ignore_budgets && !snapshot.nodes.is_empty() {
        plan.notes.push(
            "--ignore-budgets sets aside only the NodePools' disruption budgets. It still obeys PodDisruptionBudgets, \
             do-not-disrupt, consolidationPolicy, consolidateAfter, --min-node-age, --min-saving and --move-cost."
                .into(),
        );
    }
    if snapshot.nodes.len() > MOST_NODES || time.is_zero() || !study.options.minds_bill() {
        return;
    }
    let removed: BTreeSet<_> = plan.removals.iter().map(|removal| &removal.node).collect();
    let objections = objection_to_removing(snapshot, &study.options);
    let staying =
        snapshot.nodes.iter().enumerate().filter(|(_, node)| node.pool.is_some() && !removed.contains(&node.name));
    let held: Vec<_> = staying.filter_map(|(id, node)| Some((node, objections(id)?))).collect();
    let is_paced = !study.options.ignore_budgets
        && !removed.is_empty()
        && snapshot.allowed_disruptions.iter().any(|budget| budget.nodes <= removed.len());
    if held.is_empty() && !is_paced {
        return;
    }
    let (free, objects) = unprotected(study, objects);
    let options = Options { gap: free.options.gap.max(ROUGH_GAP), ..free.options };
    let Ok(freed) = free.observe(&objects).and_then(|snapshot| (free.planner)(&snapshot, &options, time)) else {
        return;
    };
    let saving = dollars(plan.total() - freed.total());
    if saving <= REAL_SHARE * plan.total() || freed.unschedulable.len() > plan.unschedulable.len() {
        return;
    }
    let gone: BTreeSet<_> = freed.removals.iter().map(|removal| &removal.node).collect();
    let causes = held.iter().filter(|(node, _)| gone.contains(&node.name)).take(MOST_CAUSES);
    let mut causes: Vec<String> = causes.map(|(node, why)| format!("{} stays since {why}", node.name)).collect();
    causes.extend(is_paced.then(|| "NodePool disruption budgets leave some for later steps".into()));
    if !causes.is_empty() {
        plan.hourly_saving_held_back = Some(saving);
        plan.notes.push(format!(
            "A further {} an hour ({} a month) is held back: {}. The advise command prices each protection.",
            price(saving),
            money(saving * HOURS_A_MONTH, 2),
            causes.join("; ")
        ));
    }
}
