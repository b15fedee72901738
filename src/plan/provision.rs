//! The first solve, which places the pending pods and repairs DaemonSets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Planner, Round, Strategy, disruption, preferences, repair, survival};
use crate::api::Resources;
use crate::formulate::{NO_PREFERENCES, Pricing, SolveRequest};
use crate::snapshot::{MinValuesPolicy, NodeId, Phase, PodId, Pool, Reason, Role, Snapshot};
use crate::solve::{Clock, Earlier};

impl Planner<'_> {
    /// `spared` nodes are not removed of the planner's free will, since their pods have nowhere to go.
    pub(super) fn request(&self, spared: &BTreeSet<NodeId>) -> SolveRequest {
        let (snapshot, options) = (self.snapshot, self.options);
        let anchored = self.withheld.keys().filter_map(|pod| snapshot.pods[*pod].node);
        let (gone, allowed_disruptions) =
            disruption::due(snapshot, options, &spared.iter().copied().chain(anchored).collect());
        let needs_place = |id: &PodId| {
            let pod = &snapshot.pods[*id];
            let is_displaced = pod.is_movable() && pod.node.is_some_and(|node| gone.contains_key(&node));
            (is_displaced || (pod.phase == Phase::Pending && pod.role == Role::Workload))
                && !self.withheld.contains_key(id)
        };
        let mut wanting: Vec<PodId> = (0..snapshot.pods.len()).filter(needs_place).collect();
        let nominated = if self.keeps_nominations {
            take_nominated(snapshot, &mut wanting, |node| gone.contains_key(&node))
        } else {
            Vec::new()
        };
        let mut request = SolveRequest {
            wanting,
            nominated,
            gone,
            relaxed: vec![if options.respect_preferences { 0 } else { NO_PREFERENCES }; snapshot.pods.len()],
            allowed_disruptions,
            pricing: Pricing {
                minds_bill: options.minds_bill(),
                node_cost: options.node_cost,
                // Without consolidation, repairs that add no cost are told apart by their number of evictions.
                move_cost: if options.minds_bill() && options.consolidate { options.move_cost } else { 0.0 },
                min_saving: options.min_saving,
            },
            replica_caps: survival::caps(snapshot, options),
            ..SolveRequest::default()
        };
        if options.strategy == Strategy::Optimal && self.withheld.is_empty() {
            request.choices = repair::choices(snapshot, &request);
            preferences::give_up_unmet(snapshot, &mut request);
        }
        request
    }

    /// Solves, and again with fewer preferences or fewer removals for as long as that may place more pods.
    pub(super) fn provision(&self, mut spared: BTreeSet<NodeId>, clock: &dyn Clock) -> Round {
        let snapshot = self.snapshot;
        let mut request = self.request(&spared);
        loop {
            let can_relax = |request: &SolveRequest, pod: &PodId| {
                request.relaxed[*pod] != NO_PREFERENCES
                    && usize::from(request.relaxed[*pod]) < snapshot.template_of(*pod).preferences.len()
            };
            let has_further_term = |request: &SolveRequest, pod: &PodId| {
                1 + request.further_terms.get(pod).unwrap_or(&0) < snapshot.template_of(*pod).ordered_terms().len()
            };
            let will_relax =
                request.wanting.iter().any(|pod| can_relax(&request, pod) || has_further_term(&request, pod));
            let reserve = if will_relax { clock.remaining() / 4 } else { Duration::ZERO };
            request.unrepaired_cost = self.unrepaired_cost(&request, clock);
            let round = self.round(request, will_relax, &Earlier { clock, reserve });
            let hindered = round.outcome.left.iter().copied().chain(round.pods_in_the_way(snapshot));
            let relaxable: BTreeSet<PodId> = hindered.filter(|pod| can_relax(&round.request, pod)).collect();
            let homes = round.outcome.left.iter().filter_map(|pod| snapshot.pods[*pod].node);
            let stuck: Vec<NodeId> =
                homes.filter(|node| round.request.gone.get(node).is_some_and(|why| !why.is_forced())).collect();
            let with_terms: Vec<PodId> =
                round.outcome.left.iter().copied().filter(|pod| has_further_term(&round.request, pod)).collect();
            if let Some(relaxed) = self.with_min_values_relaxed(&round, clock) {
                request = relaxed;
            } else if !with_terms.is_empty() {
                request = round.request;
                for pod in with_terms {
                    let step = if clock.is_up() { snapshot.template_of(pod).ordered_terms().len() } else { 1 };
                    *request.further_terms.entry(pod).or_default() += step;
                }
            } else if !relaxable.is_empty() {
                request = round.request;
                relaxable.iter().for_each(|pod| {
                    request.relaxed[*pod] = if clock.is_up() { NO_PREFERENCES } else { request.relaxed[*pod] + 1 }
                });
            } else if let Some(looser) = self.with_fewer_caps(&round, clock) {
                // A node that goes for the sake of a cap might now get the same pods back.
                let needless =
                    looser.gone.iter().filter(|(_, why)| **why == Reason::Concentrated).map(|(node, _)| *node);
                spared.extend(needless);
                request = self.request_like(looser, &spared);
            } else if !stuck.is_empty() {
                spared.extend(stuck);
                request = self.request_like(round.request, &spared);
            } else if will_relax && !round.solved.score.places_everything() {
                // One pod's preference must not keep another pod out.
                let relaxed = request_without_preferences(snapshot, &round.request);
                let earlier = Earlier { clock, reserve: clock.remaining() / 2 };
                let free = round.has_placeable_left().then(|| self.round(relaxed, false, &earlier));
                let free = free.filter(|free| free.solved.score.left < round.solved.score.left);
                return free.unwrap_or_else(|| self.round(round.request, false, clock));
            } else {
                return round;
            }
        }
    }

    /// With all that the earlier one has given up.
    fn request_like(&self, earlier: SolveRequest, spared: &BTreeSet<NodeId>) -> SolveRequest {
        let SolveRequest { relaxed, further_terms, replica_caps, relaxes_min_values, .. } = earlier;
        SolveRequest { relaxed, further_terms, replica_caps, relaxes_min_values, ..self.request(spared) }
    }

    /// Under the policy `BestEffort`, gives up `minValues` if that places more.
    fn with_min_values_relaxed(&self, round: &Round, clock: &dyn Clock) -> Option<SolveRequest> {
        let may_relax =
            |pool: &Pool| pool.min_values_policy == MinValuesPolicy::BestEffort && !pool.min_values.is_empty();
        if round.request.relaxes_min_values
            || round.outcome.left.is_empty()
            || !self.snapshot.pools.iter().any(may_relax)
        {
            return None;
        }
        let request = SolveRequest { relaxes_min_values: true, spot_cap: None, ..round.request.clone() };
        let relaxed = self.round(request.clone(), true, &Earlier { clock, reserve: clock.remaining() / 2 });
        (relaxed.outcome.left.len() < round.outcome.left.len()).then_some(request)
    }

    /// Gives up `--survive` for the workloads whose pods are left out, if that places more.
    fn with_fewer_caps(&self, round: &Round, clock: &dyn Clock) -> Option<SolveRequest> {
        let mut last = None::<Round>;
        loop {
            let request = survival::loosened(self.snapshot, last.as_ref().unwrap_or(round))?;
            let looser = self.round(request, true, &Earlier { clock, reserve: clock.remaining() / 2 });
            if looser.solved.score.left < round.solved.score.left {
                return Some(SolveRequest { spot_cap: None, ..looser.request });
            }
            last = Some(looser);
        }
    }

    /// Without consolidation, a saving is no reason to prefer one repair to another.
    fn unrepaired_cost(&self, request: &SolveRequest, clock: &dyn Clock) -> Option<f64> {
        if self.options.consolidate || request.choices.values().all(|choices| choices.removal.is_none()) {
            return None;
        }
        let unrepaired = SolveRequest { choices: BTreeMap::new(), unrepaired_cost: None, ..request.clone() };
        let round = self.round(unrepaired, false, &Earlier { clock, reserve: clock.remaining() / 2 });
        Some(round.solved.score.cost - round.formulation.problem.idle_score().cost)
    }
}

impl Round {
    /// The pods that could make room on the nodes where a DaemonSet pod is still without.
    fn pods_in_the_way<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = PodId> + 'a {
        let nodes = self
            .request
            .choices
            .keys()
            .filter(|node| self.solved.score.unplaced_daemons > 0 && !self.outcome.removed.contains_key(node));
        let untouched = nodes
            .map(|node| &snapshot.nodes[*node].pods)
            .filter(|pods| !pods.iter().any(|pod| self.outcome.evicted.contains(pod)));
        untouched.flatten().copied().filter(|pod| snapshot.pods[*pod].is_movable())
    }
}

fn request_without_preferences(snapshot: &Snapshot, request: &SolveRequest) -> SolveRequest {
    let mut request = request.clone();
    for &pod in &request.wanting {
        request.relaxed[pod] = u8::try_from(snapshot.template_of(pod).preferences.len()).unwrap_or(NO_PREFERENCES);
    }
    request
}

/// Takes out of `wanting` the pods whose node was launched for them and still has room. Solving for them again might
/// not find the same tight packing, and would then launch more.
fn take_nominated(
    snapshot: &Snapshot,
    wanting: &mut Vec<PodId>,
    is_gone: impl Fn(NodeId) -> bool,
) -> Vec<(PodId, NodeId)> {
    let mut free: BTreeMap<NodeId, Resources> = BTreeMap::new();
    let mut nominated = Vec::new();
    wanting.retain(|&id| {
        let (pod, template) = (&snapshot.pods[id], snapshot.template_of(id));
        let Some(home) = pod.nominated.filter(|node| !is_gone(*node)) else { return true };
        let node = &snapshot.nodes[home];
        let room = free.entry(home).or_insert_with(|| snapshot.room_on(node));
        let holds = !node.deleting
            && (!pod.is_movable() || node.takes_moved_pods())
            && !snapshot.outlasts_drain(pod)
            && !pod.refused_by.contains(node.claim_name())
            && template.accepts(&node.labels, &node.taints)
            && pod.successor_domains().iter().all(|rule| rule.holds(&node.labels))
            && template.requests.fits_in(room);
        if holds {
            room.add_times(&template.requests, -1);
            nominated.push((id, home));
        }
        !holds
    });
    nominated
}
