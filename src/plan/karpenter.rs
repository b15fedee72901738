//! Karpenter's consolidation, as a baseline for replays: empty nodes, then many nodes into at most one, then one.

use std::collections::BTreeMap;

use super::disruption::Review;
use super::{Options, Plan, Planner, Strategy, assemble, first_request};
use crate::catalog::CapacityType;
use crate::snapshot::{NodeId, Reason, Snapshot};
use crate::solve::Unhurried;

/// The next step that its rules would take, if any.
pub fn karpenter_step(snapshot: &Snapshot, options: &Options) -> Option<Plan> {
    let (eligible, greedy) =
        (Options { strategy: Strategy::Optimal, ..*options }, Options { strategy: Strategy::Greedy, ..*options });
    let base = first_request(snapshot, &greedy);
    let mut candidates: Vec<(NodeId, Reason)> = Review::new(snapshot, &eligible).candidates(&base).collect();
    let movable =
        |node: NodeId| snapshot.nodes[node].pods.iter().copied().filter(|pod| snapshot.pods[*pod].is_movable());
    let merit = |node: NodeId| snapshot.nodes[node].price.unwrap_or(0.0) / (1 + movable(node).count()) as f64;
    candidates.sort_by(|a, b| merit(b.0).total_cmp(&merit(a.0)));
    let within_budget = |wanted: &dyn Fn(NodeId) -> bool| {
        let mut allowed_disruptions = base.allowed_disruptions.clone();
        let taken = candidates.iter().copied().filter(|(node, why)| {
            let mut counting: Vec<_> = allowed_disruptions
                .iter_mut()
                .filter(|budget| Some(budget.pool) == snapshot.nodes[*node].pool && budget.counts(*why))
                .collect();
            let goes = wanted(*node) && counting.iter().all(|budget| budget.nodes > 0);
            counting.iter_mut().for_each(|budget| budget.nodes -= usize::from(goes));
            goes
        });
        taken.collect::<Vec<_>>()
    };

    let planner = Planner::new(snapshot, &greedy);
    let simulate = |nodes: &[(NodeId, Reason)]| {
        let mut request = base.clone();
        request.gone.extend(nodes.iter().copied());
        request.wanting = nodes.iter().flat_map(|(node, _)| movable(*node)).collect();
        let round = planner.round(request, false, &Unhurried);
        let outcome = &round.outcome;
        // Unless a feature gate is set, it does not replace spot with spot.
        let is_spot_to_spot = nodes.iter().all(|(node, _)| snapshot.nodes[*node].billed_as == CapacityType::Spot)
            && outcome.bought.iter().any(|node| snapshot.market.offerings[node.offering].is_spot());
        let works = !nodes.is_empty()
            && !is_spot_to_spot
            && outcome.left.is_empty()
            && outcome.bought.len() <= 1
            && outcome.cost < outcome.savings - 1e-9;
        works.then(|| assemble::plan(snapshot, &greedy, &round, &BTreeMap::new(), None))
    };
    let longest_prefix = || {
        let allowed = within_budget(&|_| true);
        let (mut low, mut high, mut best) = (2, allowed.len().min(100), None);
        while low <= high {
            let middle = low.midpoint(high);
            match simulate(&allowed[..middle]) {
                Some(plan) => (low, best) = (middle + 1, Some(plan)),
                None => high = middle - 1,
            }
        }
        best
    };
    simulate(&within_budget(&|node| snapshot.is_empty(&snapshot.nodes[node])))
        .or_else(longest_prefix)
        .or_else(|| candidates.iter().find_map(|candidate| simulate(&[*candidate])))
}
