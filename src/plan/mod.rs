//! From a snapshot to a verified plan. Pure: the time and the seed are arguments.
//!
//! A first solve places the pending pods and repairs DaemonSets. A second may then remove nodes to save money; it must
//! place every pod that the first did, and its plan is taken only if it is cheaper.

mod assemble;
mod budgeted;
mod carry_out;
mod consolidation;
mod credits;
mod disruption;
mod fallbacks;
mod karpenter;
mod launches;
mod losses;
mod offerings;
mod outcome;
mod preferences;
mod provision;
mod repair;
mod resilience;
mod round;
mod spare;
mod spot;
mod spreading;
mod survival;
mod under_way;
mod walking;
mod warnings;
mod weights;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::format::*;
use crate::formulate::SolveRequest;
use crate::snapshot::{NodeId, PodId, Role, Snapshot};
use crate::solve::{Clock, Earlier};
use crate::verify::{self, Finding, Subject};
pub use assemble::homeless_daemons;
pub use carry_out::{carry_out, remove_node};
use disruption::Review;
pub use karpenter::karpenter_step;
use outcome::Outcome;
pub use round::Round;
pub use spare::plan;

#[derive(Debug, thiserror::Error)]
#[error("every plan failed verification, which is a bug in dovetail; please report it with a snapshot. First: {0}")]
pub struct Unverified(String);

/// A plan with the problem that it answers.
pub struct Planned {
    pub plan: Plan,
    pub round: Round,
}

/// What the solves have shown, whichever of them becomes the plan.
struct Evidence<'a> {
    review: Review<'a>,
    /// On the net, and on the net list price. `None` if nothing is proven.
    bound: Option<f64>,
    list_bound: Option<f64>,
    /// For the pending pods alone; `None` if greedy places fewer.
    greedy: Option<Outcome>,
}

/// A round whose plan failed verification.
type Refused = (Box<Round>, Vec<Finding>);

#[derive(Clone)]
struct Planner<'a> {
    snapshot: &'a Snapshot,
    options: &'a Options,
    /// Pods whose places the verifier refused, and why. Leaving them out lets the others go ahead.
    withheld: BTreeMap<PodId, String>,
    keeps_nominations: bool,
    verifier: Verifier<'a>,
}

type Verifier<'a> = &'a dyn Fn(&Snapshot, &Options, &Plan) -> Vec<Finding>;

/// Each try after the first gives up the nominations or withholds more pods.
const MOST_TRIES: usize = 6;

fn plan_verified_by(
    verifier: Verifier<'_>,
    snapshot: &Snapshot,
    options: &Options,
    clock: &dyn Clock,
) -> Result<Planned, Unverified> {
    let mut planner = Planner { verifier, ..Planner::new(snapshot, options) };
    let mut first = None;
    for _ in 0..MOST_TRIES {
        let findings = match planner.attempt(clock) {
            Ok(planned) => return Ok(planned),
            Err(findings) => findings,
        };
        first.get_or_insert_with(|| findings[0].to_string());
        let has_nominations = snapshot.pods.iter().any(|pod| pod.nominated.is_some());
        if !(has_nominations && std::mem::take(&mut planner.keeps_nominations)) {
            planner.withhold(&findings);
        }
    }
    Err(Unverified(first.unwrap_or_default()))
}

/// For each node: why it is no candidate for consolidation, if it is none.
pub fn objection_to_removing<'a>(snapshot: &'a Snapshot, options: &'a Options) -> impl Fn(NodeId) -> Option<String> {
    let review = Review::new(snapshot, options);
    move |node| review.objection(node)
}

/// The request of a first solve, for benchmarks of the stages that follow.
pub fn first_request(snapshot: &Snapshot, options: &Options) -> SolveRequest {
    Planner::new(snapshot, options).request(&BTreeSet::new())
}

impl<'a> Planner<'a> {
    fn new(snapshot: &'a Snapshot, options: &'a Options) -> Self {
        Self { snapshot, options, withheld: BTreeMap::new(), keeps_nominations: true, verifier: &verify::check }
    }

    fn attempt(&self, clock: &dyn Clock) -> Result<Planned, Vec<Finding>> {
        let mut review = Review::new(self.snapshot, self.options);
        let reserve = if review.has_candidates() { clock.remaining() / 2 } else { Duration::ZERO };
        let first = self.provision_or_stop(&Earlier { clock, reserve });
        review.is_cut_short = first.solved.is_cut_short;
        let request = self.consolidation_request(&first, &review);
        let mut evidence = Evidence { review, bound: None, list_bound: None, greedy: self.greedy_outcome(&first) };

        let mut warnings = Vec::new();
        match request {
            None => self.note_bounds(&first, &mut evidence, clock),
            Some(_) if clock.is_up() => evidence.review.is_cut_short = true,
            Some(request) => {
                if let Some((step, most_cost)) = self.consolidate(&first, request, &mut evidence, clock) {
                    match self.finish(step, &evidence, Some(most_cost)) {
                        Ok(planned) => return Ok(planned),
                        Err((_, findings)) => warnings
                            .push(format!("a cheaper plan is not used, since it failed verification: {}", findings[0])),
                    }
                }
            }
        }
        let first = self.with_resilience(first, clock);
        let mut planned = self.finish(first, &evidence, None).or_else(|(mut round, findings)| {
            // Greedy places pods one at a time as a scheduler does, so its plan stands where only the order was at fault.
            if self.greedy_outcome(&round).is_none() {
                (evidence.bound, evidence.list_bound) = (None, None);
            }
            round.solved.solution = round.solved.greedy.clone();
            round.outcome =
                Outcome::new(self.snapshot, self.options, &round.request, &round.formulation, &round.solved.solution);
            warnings.push(format!("greedy's plan is used, since the optimizer's failed verification: {}", findings[0]));
            self.finish(*round, &evidence, None).map_err(|_| findings)
        })?;
        planned.plan.warnings.append(&mut warnings);
        self.price_weights(&mut planned, clock);
        Ok(planned)
    }

    fn note_bounds(&self, round: &Round, evidence: &mut Evidence<'_>, clock: &dyn Clock) {
        evidence.bound = Some(round.bound);
        evidence.list_bound = self.options.minds_bill().then(|| self.list_bound(round, clock)).flatten();
    }

    fn finish(&self, round: Round, evidence: &Evidence<'_>, most_cost: Option<f64>) -> Result<Planned, Refused> {
        let (snapshot, options, Evidence { review, greedy, .. }) = (self.snapshot, self.options, evidence);
        let mut plan = assemble::plan(snapshot, options, &round, &self.withheld, most_cost);
        plan.kept = review.kept(&round);
        let staying = round.outcome.staying(snapshot);
        plan.unpriced_nodes = staying.filter(|(_, node)| node.price.is_none() && !node.is_virtual()).count();
        plan.cut_short = review.is_cut_short || round.solved.is_cut_short;
        plan.greedy_hourly_cost = greedy.as_ref().map(|greedy| dollars(greedy.cost));
        plan.greedy_hourly_savings = greedy.as_ref().map_or(0.0, |greedy| dollars(greedy.savings));
        if let Some(bill) = &mut plan.bill {
            bill.with_greedy = greedy.as_ref().map(|greedy| dollars(greedy.bill(snapshot, options).total));
        }
        if options.strategy == Strategy::Optimal {
            self.state_bounds(&mut plan, &round, review, evidence.bound, evidence.list_bound);
        }
        let mut findings = (self.verifier)(snapshot, options, &plan);
        if let Some(finding) = findings.iter().find(|finding| finding.subject == Subject::Bound) {
            plan.warnings
                .push(format!("a weaker bound is given, since the optimizer's failed verification: {finding}"));
            self.state_bounds(&mut plan, &round, review, None, None);
            findings = (self.verifier)(snapshot, options, &plan);
        }
        // A plan that places too few is better than none, and greedy's would place fewer.
        if let Some(finding) = findings.first().filter(|_| findings.iter().all(|one| one.subject == Subject::LeftOut)) {
            plan.warnings.push(format!("the plan is used although it failed verification: {finding}"));
            findings.clear();
        }
        if findings.is_empty() { Ok(Planned { plan, round }) } else { Err((round.into(), findings)) }
    }

    /// Where nothing is proven, no plan can do better than to buy nothing and remove all that may be removed.
    fn state_bounds(
        &self,
        plan: &mut Plan,
        round: &Round,
        review: &Review<'_>,
        bound: Option<f64>,
        list_bound: Option<f64>,
    ) {
        let removable = review.stake(&round.outcome).max(round.outcome.kept);
        let list_floor = -plan.hourly_savings - removable;
        if plan.bill.is_none() {
            return plan.state_bound(bound.unwrap_or(list_floor), removable);
        }
        let floor = || {
            let is_due = |id: &usize| {
                review.may_remove(*id) || round.request.gone.contains_key(id) || round.request.choices.contains_key(id)
            };
            let nodes = (0..self.snapshot.nodes.len()).filter(is_due).map(|id| &self.snapshot.nodes[id]);
            -nodes.map(|node| round.request.pricing.of_node(self.snapshot, node, &node.pods)).sum::<f64>()
        };
        plan.state_bound(bound.unwrap_or_else(floor), removable);
        plan.state_list_bound(list_bound.unwrap_or(list_floor));
    }

    fn withhold(&mut self, findings: &[Finding]) {
        let of_pod = |finding| match finding {
            &Finding { subject: Subject::Pod(pod), .. } => Some((self.snapshot.pods[pod].template, finding)),
            _ => None,
        };
        let faulted: BTreeMap<_, &Finding> = findings.iter().filter_map(of_pod).collect();
        for (id, pod) in self.snapshot.pods.iter().enumerate().filter(|(_, pod)| pod.role == Role::Workload) {
            self.withheld.extend(faulted.get(&pod.template).map(|finding| (id, finding.to_string())));
        }
    }
}

#[cfg(test)]
mod bill_properties;
#[cfg(test)]
mod bill_tests;
#[cfg(test)]
mod evidence_tests;
#[cfg(test)]
mod fallback_tests;
#[cfg(test)]
mod harm_tests;
#[cfg(test)]
mod parity_tests;
#[cfg(test)]
mod placement_tests;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod reading_tests;
#[cfg(test)]
mod resilience_tests;
#[cfg(test)]
mod shape_tests;
#[cfg(test)]
mod step_tests;
#[cfg(test)]
mod surge_tests;
#[cfg(test)]
mod tests;
