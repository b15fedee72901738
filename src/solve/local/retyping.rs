//! Gives bought nodes the types that use commitments up, and no more. Marginal prices cannot say where that point is.

use rustc_hash::FxHashMap;

use super::insertion::Inserter;
use super::nodes::{Node, Slot};
use crate::problem::{BinTypeId, COST_TOLERANCE, UsageId};
use crate::solve::tuning::TUNING;
use crate::solve::work_budget::WorkBudget;

/// By the usage that a node leaves and the one that it takes: by how much the shortfall falls.
type Reliefs = FxHashMap<(Option<UsageId>, Option<UsageId>), f64>;

impl Inserter<'_> {
    /// Those go first that lose the least, at marginal prices, for what they gain.
    pub fn retype(&mut self, slots: &[Slot], work: &mut WorkBudget<'_>) {
        let bought: Vec<Slot> = slots.iter().copied().filter(|slot| self.nodes.is_new(*slot)).collect();
        for _ in 0..TUNING.local.retyping_rounds {
            let mut reliefs = Reliefs::default();
            let mut changes: Vec<_> =
                bought.iter().filter_map(|slot| Some((*slot, self.best_type(*slot, &mut reliefs, work)?))).collect();
            if changes.is_empty() {
                return;
            }
            changes.sort_by(|(_, (one, _)), (_, (other, _))| one.total_cmp(other));
            for (slot, (_, bin_type)) in changes {
                let Node { bin_type: Some(own), pods } = self.nodes[slot].clone() else { continue };
                if self.loss_for_gain(own, bin_type, &mut Reliefs::default(), work).is_some()
                    && self.nodes.may_buy(bin_type, Some(own))
                {
                    self.nodes.set(slot, Node { bin_type: Some(bin_type), pods });
                }
            }
        }
    }

    fn best_type(&mut self, slot: Slot, reliefs: &mut Reliefs, work: &mut WorkBudget<'_>) -> Option<(f64, BinTypeId)> {
        let (problem, Node { bin_type, pods }) = (self.nodes.problem, self.nodes[slot].clone());
        let (own, purchases) = (bin_type?, self.purchases(pods.first()?.0));
        let (old, free) = (&problem.bin_types[own], self.nodes.free(slot).to_vec());
        let is_tied = pods.iter().any(|(class, _)| !problem.classes[*class].domain_rules.is_empty());
        work.spend(TUNING.work.insertion + purchases.len() * TUNING.work.node_seen);
        let mut best: Option<(f64, BinTypeId)> = None;
        for &id in purchases.iter() {
            let new = &problem.bin_types[id];
            let suits = new.usage != old.usage
                && (new.tier, &new.residents) == (old.tier, &old.residents)
                && (new.cell == old.cell || !is_tied)
                && new.room.iter().zip(&old.room).zip(&free).all(|((new, old), free)| *new >= old - free);
            let loss = if suits { self.loss_for_gain(own, id, reliefs, work) } else { None };
            if let Some(loss) = loss.filter(|loss| best.is_none_or(|(least, _)| *loss < least))
                && self.nodes.may_buy(id, Some(own))
                && self.nodes.could_hold(id, &pods)
            {
                best = Some((loss, id));
            }
        }
        best
    }

    /// The rise in marginal price for each dollar of shortfall that goes. `None` if the change does not pay.
    fn loss_for_gain(
        &self,
        old: BinTypeId,
        new: BinTypeId,
        reliefs: &mut Reliefs,
        work: &mut WorkBudget<'_>,
    ) -> Option<f64> {
        let (problem, usages) = (self.nodes.problem, &self.nodes.usages);
        let (old, new) = (&problem.bin_types[old], &problem.bin_types[new]);
        let relief = *reliefs.entry((old.usage, new.usage)).or_insert_with(|| {
            let mut changed = usages.clone();
            old.usage.into_iter().for_each(|usage| changed[usage] -= 1.0);
            new.usage.into_iter().for_each(|usage| changed[usage] += 1.0);
            work.spend(usages.len() * TUNING.work.item_summed);
            problem.commitments.shortfall(usages) - problem.commitments.shortfall(&changed)
        });
        let loss = new.cost - old.cost;
        (loss < relief - COST_TOLERANCE).then(|| loss / relief.abs().max(COST_TOLERANCE))
    }
}
