//! The second solve, which may remove nodes to save money.

use std::collections::BTreeSet;
use std::time::Duration;

use super::outcome::Outcome;
use super::{Evidence, Options, Planner, Round, disruption, preferences};
use crate::formulate::{SolveRequest, raw_tier};
use crate::problem::COST_TOLERANCE;
use crate::snapshot::{Phase, PodId};
use crate::solve::{Clock, Earlier, Settings, followed_up};

impl Planner<'_> {
    /// The step that saves, if there is one, with what its new nodes may cost at their dearest fallbacks.
    pub(super) fn consolidate(
        &self,
        first: &Round,
        request: SolveRequest,
        evidence: &mut Evidence<'_>,
        clock: &dyn Clock,
    ) -> Option<(Round, f64)> {
        let walks = self.walks(&request);
        let reserve = if walks { clock.remaining() * 2 / 3 } else { Duration::ZERO };
        let request = SolveRequest { is_unhurried: request.is_unhurried && !walks, ..request };
        let mut step = self.round(request, false, &Earlier { clock, reserve });
        evidence.review.is_cut_short |= step.solved.is_cut_short;
        evidence.review.is_proven = step.solved.is_proven;
        let saves = step.improves_on(first);
        if saves && step.request.is_unhurried {
            step = self.without_lost_preferences(step, clock);
        }
        self.note_bounds(&step, evidence, clock);
        if !saves {
            evidence.review.beyond_budgets = self.beyond_budgets(first, &step.request, clock);
            return None;
        }
        if walks {
            step = self.towards_the_end(first, step, clock);
        } else if step.request.is_unhurried {
            step = self.with_rollout(self.with_follow_up(step, clock), clock);
        }
        if let Some(third) = self.retry_left_out(first, &step, clock) {
            return Some((self.with_resilience(third, clock), 0.0));
        }
        let step = self.with_resilience(step, clock);
        let is_taken = step.improves_on(first) && !step.outcome.stacks_for_little;
        evidence.review.is_spent_on_resilience = !is_taken;
        let most_cost = step.outcome.cost + first.charged() - step.charged();
        is_taken.then_some((step, most_cost))
    }

    pub(super) fn consolidation_request(&self, first: &Round, review: &disruption::Review<'_>) -> Option<SolveRequest> {
        let snapshot = self.snapshot;
        let mut request = first.request.clone();
        let mut any = false;
        for (node, reason) in review.candidates(&request).collect::<Vec<_>>() {
            let choices = request.choices.entry(node).or_default();
            any |= choices.removal.is_none();
            choices.removal.get_or_insert(reason);
        }
        if !any || !self.withheld.is_empty() {
            return None;
        }
        let left: BTreeSet<&PodId> = first.outcome.left.iter().collect();
        request.wanting.retain(|pod| !left.contains(pod));
        (request.all_or_nothing, request.spot_cap) = (true, None);
        request.is_unhurried = first.outcome.bought.is_empty();

        let mut standing = vec![0; snapshot.pods.len()];
        for node in &snapshot.nodes {
            let kind = snapshot
                .market
                .catalog
                .position(node.instance_type())
                .map(|at| &snapshot.market.catalog.instance_types[at]);
            // Pods stay in a lighter pool only where a limit may be what keeps them out of a heavier one.
            let is_confined = |pool: usize| {
                snapshot
                    .pools
                    .iter()
                    .any(|other| other.weight() > snapshot.pools[pool].weight() && !other.limits.is_empty())
            };
            let tier = node
                .pool
                .filter(|pool| is_confined(*pool))
                .map_or(0, |pool| raw_tier(snapshot, pool, kind.is_some_and(|kind| kind.is_exotic())));
            node.pods.iter().for_each(|pod| standing[*pod] = tier);
        }
        for bought in &first.outcome.bought {
            bought.pods.iter().for_each(|pod| standing[*pod] = first.formulation.purchases[bought.purchase].tier);
        }
        request.standing = Some(standing);
        preferences::give_up_unmet(snapshot, &mut request);
        Some(request)
    }

    /// A step may cost a pod that stays one of its preferences, as when its partner moves away. The next plan would be
    /// free of that preference and evict again, so this one is.
    pub(super) fn without_lost_preferences(&self, mut step: Round, clock: &dyn Clock) -> Round {
        loop {
            let mut request = step.request.clone();
            if clock.is_up() || !preferences::give_up_unmet_after(self.snapshot, &mut request, &step.outcome) {
                return step;
            }
            let freer = self.round(request, false, clock);
            if !freer.solved.score.beats(&step.solved.score) {
                return step;
            }
            step = freer;
        }
    }

    /// A search that is not proven may have missed a saving that the next one, from a nearer start, would find.
    pub(super) fn with_follow_up(&self, mut step: Round, clock: &dyn Clock) -> Round {
        let Options { gap, seed, min_saving, .. } = *self.options;
        let settings = Settings { gap, seed, will_relax: false, is_unhurried: false };
        while !(step.solved.is_proven || self.is_budgeted(&step.request) || clock.is_up())
            && let Some(solved) = followed_up(&step.formulation.problem, &step.solved, min_saving, settings, clock)
        {
            let outcome = Outcome::new(self.snapshot, self.options, &step.request, &step.formulation, &solved.solution);
            // Spreading its spot nodes may cost more than it gains.
            if outcome.net + outcome.reluctance > step.charged() + COST_TOLERANCE {
                break;
            }
            (step.solved, step.outcome) = (solved, outcome);
        }
        step
    }

    /// The removals may have freed a limit that kept pods out. They never justify a removal, but may profit from one.
    pub(super) fn retry_left_out(&self, first: &Round, second: &Round, clock: &dyn Clock) -> Option<Round> {
        if !first.has_placeable_left() || clock.is_up() {
            return None;
        }
        let doomed = BTreeSet::new();
        let mut request =
            SolveRequest { all_or_nothing: false, standing: None, spot_cap: None, doomed, ..second.request.clone() };
        request.wanting.extend(&first.outcome.left);
        for (node, why) in second.outcome.removed.iter().filter(|(node, _)| !first.request.gone.contains_key(node)) {
            request.gone.insert(*node, *why);
            request
                .wanting
                .extend(self.snapshot.nodes[*node].pods.iter().filter(|pod| self.snapshot.pods[**pod].is_movable()));
        }
        request.choices.values_mut().for_each(|choices| choices.removal = None);
        request.choices.retain(|node, choices| !request.gone.contains_key(node) && !choices.eviction_sets.is_empty());
        let third = self.round(request, false, clock);
        let (before, left): (BTreeSet<_>, _) = (first.outcome.left.iter().collect(), &third.outcome.left);
        let is_pending_only =
            left.iter().all(|pod| before.contains(pod) || self.snapshot.pods[*pod].phase == Phase::Pending);
        (left.len() < before.len()
            && is_pending_only
            && third.solved.score.unplaced_daemons <= second.solved.score.unplaced_daemons)
            .then_some(third)
    }
}
