//! What a change costs: the bill at rest with it, less the bill at rest without it.

use std::collections::BTreeSet;

use super::rest::Rested;
use super::{Study, apply};
use crate::api::{Objects, Text};
use crate::format::{AtRest, Diff, FORMAT_VERSION, HOURS_A_MONTH, Options, dollars};
use crate::plan::{objection_to_removing, remove_node};
use crate::render::counted;
use crate::snapshot::{Node, Pool, class_hash, template_hash};

const KINDS_OF_PODS: [&str; 5] = ["Deployment", "StatefulSet", "ReplicaSet", "Job", "Pod"];
/// A cluster of up to so many pods is solved closer to its optimum, which costs little there.
const FEW_PODS: usize = 60;
const CLOSE_GAP: f64 = 1e-4;

pub fn diff(study: &Study<'_>, cluster: &Objects, change: &Objects) -> anyhow::Result<Diff> {
    let (mut study, mut cluster) = study.detach(cluster);
    // With thresholds, where a cluster comes to rest would depend on the way there, and more pods could cost less.
    study.options = Options { min_saving: 0.0, move_cost: 0.0, resilience_premium: 0.0, ..study.options };
    let changed = change.changed_since(&cluster);
    let change = &change.among(&changed);
    // A workload that is changed may also have been on its way to another count, which is not the change's doing.
    let replaced = cluster.among(&changed);
    apply(&mut cluster, &replaced)?;
    let mut proposed = cluster.shallow_copy();
    apply(&mut proposed, change)?;
    if study.observe(&proposed)?.pods.len() <= FEW_PODS {
        study.options.gap = study.options.gap.min(CLOSE_GAP);
    }

    let base = study.rest(cluster, None)?;
    let (mut before, mut after, mut warnings) = (base.figures, base.figures, base.warnings.clone());
    if !changed.is_empty() {
        // From the fleet at rest, so that the search has nothing to find but what the change calls for.
        let mut objects = base.objects.shallow_copy();
        let has_removed = apply(&mut objects, change)?;
        let (study, mut objects) = study.detach(&objects);
        let has_drifted = remove_drifted(&study, &base, &mut objects)?;
        if has_removed && !has_drifted {
            // New pods take what room there is before anything is consolidated, and may then hold their nodes again.
            let placing = Study { options: Options { consolidate: false, ..study.options }, ..study.clone() };
            objects = placing.rest(objects, Some(1))?.objects;
        }
        let result = study.rest(objects, None)?;
        let only_adds = !has_removed && changed.iter().all(|(kind, _)| KINDS_OF_PODS.contains(kind));
        if only_adds && !frees_a_node(&study, &base, &result) {
            before = without_luck(&study, &base, &result)?;
        }
        (after, warnings) = (result.figures, result.warnings);
    }
    if after.unschedulable > before.unschedulable {
        let stranded = counted(after.unschedulable - before.unschedulable, "more pod");
        warnings.push(format!(
            "{stranded} can be placed nowhere, and what they would cost is not counted; `dovetail plan` says why"
        ));
    }
    let mut said = BTreeSet::new();
    warnings.retain(|warning| said.insert(warning.clone()));
    let hourly_delta = dollars(after.hourly_bill - before.hourly_bill);
    Ok(Diff {
        format_version: FORMAT_VERSION,
        hourly_delta,
        monthly_delta: dollars(hourly_delta * HOURS_A_MONTH),
        changed: changed.iter().map(|(kind, key)| Text::from(format!("{kind}/{key}"))).collect(),
        region: study.catalog.region.clone(),
        prices_as_of: study.catalog.prices_as_of.clone(),
        before,
        after,
        warnings,
    })
}

/// Nodes in memory and in manifests lack the hashes by which a cluster's drift. Returns whether any has gone.
fn remove_drifted(study: &Study<'_>, base: &Rested, objects: &mut Objects) -> anyhow::Result<bool> {
    let snapshot = study.observe(objects)?;
    let made_from = |pool: &Pool| (template_hash(pool.object.spec.template.clone()), class_hash(&pool.class));
    let history =
        |now: &Pool| base.snapshot.pool_named(&now.name).map(|then| (then, made_from(now) != made_from(then)));
    let histories: Vec<_> = snapshot.pools.iter().map(history).collect();
    let has_drifted = |node: &&Node| {
        let Some((id, (then, is_remade))) = node.pool.and_then(|id| Some((id, histories[id]?))) else { return false };
        let allows = |pool: &Pool| node.labels.iter().all(|(key, value)| pool.allows(key, Some(value)));
        is_remade || (allows(then) && !allows(&snapshot.pools[id]))
    };
    let drifted: Vec<&Node> = snapshot.nodes.iter().filter(has_drifted).collect();
    drifted.iter().for_each(|node| remove_node(objects, &snapshot, node));
    Ok(!drifted.is_empty())
}

/// As a second replica does that lets a PodDisruptionBudget allow an eviction. Such a saving is no luck.
fn frees_a_node(study: &Study<'_>, base: &Rested, result: &Rested) -> bool {
    let objection = objection_to_removing(&base.snapshot, &study.options);
    let mut nodes = base.snapshot.nodes.iter().enumerate();
    nodes.any(|(id, node)| result.snapshot.node_id(&node.name).is_none() && objection(id).is_some())
}

/// A fleet that holds more pods holds the earlier ones too, so whatever its search found counts for both sides.
fn without_luck(study: &Study<'_>, base: &Rested, result: &Rested) -> anyhow::Result<AtRest> {
    if result.figures.hourly_bill == base.figures.hourly_bill
        || result.figures.unschedulable > base.figures.unschedulable
    {
        return Ok(AtRest { hourly_bill: base.figures.hourly_bill.min(result.figures.hourly_bill), ..base.figures });
    }
    let mut undone = base.objects.shallow_copy();
    (undone.nodes, undone.node_claims) = (result.objects.nodes.clone(), result.objects.node_claims.clone());
    undone.pods = result.objects.pods.clone();
    undone.pods.retain(|key, _| base.objects.pods.contains_key(key));
    let again = study.rest(undone, None)?.figures;
    let best = if again.hourly_bill < base.figures.hourly_bill && again.unschedulable <= base.figures.unschedulable {
        again
    } else {
        base.figures
    };
    Ok(AtRest { hourly_bill: best.hourly_bill.min(result.figures.hourly_bill), ..best })
}
