//! What it costs that pods go to the heaviest NodePool that takes them, and not to the cheapest.

use super::{Options, Planned, Planner, Strategy, assemble, dollars};
use crate::formulate::SolveRequest;
use crate::snapshot::Pool;
use crate::solve::Clock;

/// Pods are waiting, and the figure need only be near.
const ROUGH_GAP: f64 = 0.05;

impl Planner<'_> {
    /// Solves again without weights, and quotes the saving if that plan places as many and passes verification.
    pub(super) fn price_weights(&self, planned: &mut Planned, clock: &dyn Clock) {
        let (snapshot, Planned { plan, round }) = (self.snapshot, planned);
        let lightest = snapshot.pools.iter().map(Pool::weight).min();
        let mut pools = round.outcome.bought.iter().map(|node| round.formulation.purchases[node.purchase].pool);
        let has_weighed = pools.any(|pool| Some(snapshot.pools[pool].weight()) > lightest);
        if !has_weighed || self.options.strategy == Strategy::Greedy || clock.is_up() {
            return;
        }
        let options = Options { gap: self.options.gap.max(ROUGH_GAP), ..*self.options };
        let request = SolveRequest { ignores_weights: true, spot_cap: None, ..round.request.clone() };
        let free = Planner { options: &options, ..self.clone() }.round(request, false, clock);
        let other = assemble::plan(snapshot, &options, &free, &self.withheld, None);
        let saving = dollars(plan.objective() - round.outcome.resilience_premium - other.objective());
        let is_notable = saving > self.options.gap * plan.hourly_cost && free.places_as_many_as(round);
        if is_notable && (self.verifier)(snapshot, &options, &other).is_empty() {
            plan.hourly_cost_of_weights = Some(saving);
            plan.warnings.push(format!(
                "NodePool weights cost ${saving:.4} an hour: without them, these pods would need {} new nodes for ${:.4}",
                other.node_claims.len(),
                other.hourly_cost
            ));
        }
    }
}
