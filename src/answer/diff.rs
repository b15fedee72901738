//! What a change costs: the bill at rest with it, less the bill at rest without it.

use std::collections::BTreeSet;

use super::rest::Rested;
use super::{Study, apply};
use crate::api::{Objects, Text};
use crate::format::{AtRest, Diff, FORMAT_VERSION, HOURS_A_MONTH, Options, dollars};
use crate::render::counted;

const KINDS_OF_PODS: [&str; 5] = ["Deployment", "StatefulSet", "ReplicaSet", "Job", "Pod"];
/// A cluster of up to so many pods is solved closer to its optimum, which costs little there.
const FEW_PODS: usize = 60;
const CLOSE_GAP: f64 = 1e-4;

pub fn diff(study: &Study<'_>, cluster: &Objects, change: &Objects) -> anyhow::Result<Diff> {
    let (mut study, cluster) = study.detach(cluster);
    // With thresholds, where a cluster comes to rest would depend on the way there, and more pods could cost less.
    study.options = Options { min_saving: 0.0, move_cost: 0.0, resilience_premium: 0.0, ..study.options };
    let changed = change.changed_since(&cluster);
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
        let (study, objects) = study.detach(&objects);
        let result = study.rest(objects, None)?;
        if !has_removed && changed.iter().all(|(kind, _)| KINDS_OF_PODS.contains(kind)) {
            before = without_luck(&study, &base, &result)?;
        }
        (after, warnings) = (result.figures, [warnings, result.warnings].concat());
    }
    if after.unschedulable > before.unschedulable {
        let stranded = counted(after.unschedulable - before.unschedulable, "more pod");
        warnings.push(format!(
            "{stranded} can be placed nowhere, and what they would cost is not counted; `dovetail plan` says why"
        ));
    }
    let unpriced = base.snapshot.nodes.iter().filter(|node| node.price.is_none() && !node.is_virtual()).count();
    warnings.extend((unpriced > 0).then(|| format!("the catalog has no price for {}", counted(unpriced, "node"))));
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
