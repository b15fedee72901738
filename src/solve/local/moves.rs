//! Ruin and recreate: take the pods off a few nodes, place them again, and keep the result if it is good.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::insertion::{Buying, Inserter};
use super::nodes::{Node, Slot};
use crate::problem::{ClassId, Score, Solution};
use crate::solve::tuning::TUNING;
use crate::solve::work_budget::WorkBudget;

impl Inserter<'_> {
    /// Places the pods that are left out, the most important and then the smallest first, until none fits anywhere.
    pub fn seat(&mut self, work: &mut WorkBudget<'_>) {
        let wanting = self.waiting();
        self.insert_all(wanting, Buying::Enlarging(1.0), work);
        self.nodes.commit();
    }

    /// Seats pods that are left out in the place of less important ones.
    pub fn preempt(&mut self, work: &mut WorkBudget<'_>) {
        let problem = self.nodes.problem;
        let rank = |class: ClassId| problem.classes[class].rank;
        for class in self.waiting().into_iter().filter(|class| rank(*class) + 1 < problem.ranks()) {
            for slot in self.nodes.slots() {
                if self.nodes.left(class) == 0 || work.is_late() {
                    break;
                }
                work.spend(TUNING.work.node_tried);
                let (node, standard) = (&self.nodes[slot], self.nodes.score());
                let staying: Vec<_> =
                    node.pods.iter().copied().filter(|(other, _)| rank(*other) <= rank(class)).collect();
                if staying.len() == node.pods.len() {
                    continue;
                }
                self.nodes.set(slot, Node { bin_type: node.bin_type, pods: staying });
                if self.nodes.takes(slot, class)
                    && self.nodes.cell(slot).is_some_and(|cell| self.nodes.ledger.admits(class, cell))
                {
                    self.nodes.place(slot, class, 1);
                    self.recreate(Vec::new(), Buying::Never, work);
                    self.keep_if(|score| score.beats(&standard));
                } else {
                    self.nodes.undo();
                }
            }
        }
    }

    /// Tries to remove each of these existing nodes by itself, or to replace it.
    pub fn evacuate(&mut self, order: &[usize], work: &mut WorkBudget<'_>) {
        for slot in order.iter().copied().map(Slot) {
            for share in TUNING.local.enlarging_shares {
                if self.nodes[slot].bin_type.is_none() || work.is_spent() {
                    break;
                }
                let standard = self.nodes.score();
                self.nodes.set(slot, Node::default());
                if self.nodes.keeps_rows() {
                    self.recreate(Vec::new(), Buying::Enlarging(share), work);
                }
                self.keep_if(|score| score.beats(&standard));
            }
        }
    }

    /// Makes random moves until the work is spent, they cease to pay, or the price is down to `target` with nothing
    /// ahead of it amiss. A move may cost a little, which leads out of local optima. Returns the best solution seen.
    pub fn wander(&mut self, target: f64, work: &mut WorkBudget<'_>) -> Solution {
        let (mut best, mut solution) = (self.nodes.score(), self.nodes.solution());
        let (mut waiting, mut failures) = (self.waiting(), 0);
        let patience = TUNING.local.patience * (self.nodes.len() + best.left.len());
        while !work.is_spent()
            && failures < patience
            && !(best.is_ideal() && best.price <= target)
            && self.nodes.len() > 0
        {
            work.spend(TUNING.work.ruin);
            failures += 1;
            if !self.ruin() {
                self.nodes.undo();
                continue;
            }
            let drawn = (0..TUNING.local.waiting_tried.min(waiting.len()))
                .map(|_| waiting[(self.rng.random::<f64>().powi(TUNING.local.bias) * waiting.len() as f64) as usize]);
            let (drawn, share) = (drawn.collect(), TUNING.local.enlarging_shares.choose(&mut self.rng).copied());
            self.open_spare_node();
            self.recreate(drawn, share.map_or(Buying::Never, Buying::Enlarging), work);

            let leeway = self.rng.random::<f64>() * TUNING.local.leeway * best.cost / f64::from(best.nodes.max(1));
            let is_at_floor = best.cost <= self.nodes.problem.cost_floor;
            let standard = if is_at_floor {
                Score { saving: 0.0, ..best.clone() }
            } else {
                Score { cost: best.cost + leeway, ..best.clone() }
            };
            if self.keep_if(|score| !standard.beats(score)) && self.nodes.score().beats(&best) {
                (best, solution, failures) = (self.nodes.score(), self.nodes.solution(), 0);
                work.spend(self.nodes.len() * TUNING.work.node_tried);
                if !best.places_everything() {
                    waiting = self.waiting();
                }
            }
        }
        solution
    }

    fn waiting(&mut self) -> Vec<ClassId> {
        let mut wanting = self.nodes.wanting();
        wanting.retain(|class| !self.nodes.problem.classes[*class].allowed.is_clear());
        self.sort(&mut wanting, |bulk, _| bulk);
        wanting
    }

    fn keep_if(&mut self, is_good: impl Fn(&Score) -> bool) -> bool {
        let is_kept = self.nodes.mend() && is_good(&self.nodes.score());
        if is_kept {
            self.nodes.commit()
        } else {
            self.nodes.undo()
        }
        is_kept
    }

    /// Places the pods that the move has displaced, and those of the `others`. The large go first, unless it is their
    /// number that counts.
    fn recreate(&mut self, others: Vec<ClassId>, buying: Buying, work: &mut WorkBudget<'_>) {
        let sign = if !others.is_empty() && self.rng.random_bool(0.5) { 1.0 } else { -1.0 };
        let mut wanting = [self.nodes.changed_classes(), others].concat();
        wanting.retain(|class| self.nodes.left(*class) > 0);
        self.sort(&mut wanting, |bulk, rng| sign * bulk * rng.random_range(1.0..TUNING.local.size_noise));
        self.insert_all(wanting, buying, work);
        self.shrink(work);
        if !self.nodes.problem.commitments.is_empty() {
            self.retype(&self.nodes.changed_slots().collect::<Vec<_>>(), work);
        }
    }

    /// Returns whether the rows still hold.
    fn ruin(&mut self) -> bool {
        let mut cell = None;
        for _ in 0..self.rng.random_range(1..=TUNING.local.most_ruined) {
            let slot = self.draw(|search, slot| {
                search.is_in_play(slot) && cell.is_none_or(|cell| search.nodes.cell(slot).is_none_or(|own| own == cell))
            });
            cell = cell.or(self.nodes.cell(slot).filter(|_| self.rng.random_bool(0.5)));
            let mut options = if self.nodes.is_new(slot) { vec![None] } else { self.nodes.problem.options(slot.0) };
            options.retain(|option| *option != self.nodes[slot].bin_type);
            let other = options.choose(&mut self.rng).copied();
            let other = other.filter(|_| self.nodes.is_new(slot) || self.rng.random_bool(TUNING.local.switching));
            self.nodes.set(slot, Node::empty(other.unwrap_or(self.nodes[slot].bin_type)));
        }
        if !self.nodes.keeps_rows() {
            // A budget is used up, so another node comes back in exchange.
            let removed: Vec<usize> = (0..self.nodes.problem.existing_nodes.len())
                .filter(|node| self.nodes[Slot(*node)].bin_type.is_none())
                .collect();
            let Some(&node) = removed.choose(&mut self.rng) else { return false };
            let options: Vec<_> = self.nodes.problem.options(node).into_iter().flatten().collect();
            self.nodes.set(Slot(node), Node::empty(options.choose(&mut self.rng).copied()));
        }
        if !self.nodes.keeps_rows() {
            return false;
        }
        for _ in 0..self.rng.random_range(0..=TUNING.local.most_strays) {
            let slot = self.draw(|search, slot| !search.nodes[slot].pods.is_empty());
            if let Some(&(class, _)) = self.nodes[slot].pods.choose(&mut self.rng) {
                self.nodes.place(slot, class, -1);
            }
        }
        self.call_back();
        true
    }

    fn is_in_play(&self, slot: Slot) -> bool {
        !self.nodes[slot].pods.is_empty()
            || self.nodes.problem.existing_nodes.get(slot.0).is_some_and(|node| node.is_choice())
    }

    /// A random slot, and one that is wanted unless those are rare.
    fn draw(&mut self, is_wanted: impl Fn(&Self, Slot) -> bool) -> Slot {
        let mut slot = Slot(0);
        for _ in 0..TUNING.local.draws {
            slot = Slot(self.rng.random_range(0..self.nodes.len()));
            if is_wanted(self, slot) {
                break;
            }
        }
        slot
    }

    /// Takes pods out of their new places if their own node has come back.
    fn call_back(&mut self) {
        let mut surplus = self.nodes.changed_classes();
        surplus.retain(|class| self.nodes.left(*class) < 0);
        let start = self.rng.random_range(0..self.nodes.len());
        for slot in (start..self.nodes.len()).chain(0..start).map(Slot).take_while(|_| !surplus.is_empty()) {
            let found: Vec<_> =
                self.nodes[slot].pods.iter().copied().filter(|(class, _)| self.nodes.left(*class) < 0).collect();
            for (class, count) in found {
                self.nodes.place(slot, class, self.nodes.left(class).max(-i64::from(count)) as i32);
            }
        }
    }

    /// Pods placed one by one never buy a large node at once, so half of the moves begin with an empty one.
    fn open_spare_node(&mut self) {
        let problem = self.nodes.problem;
        let mut wanting = self.nodes.changed_classes();
        wanting.retain(|class| self.nodes.left(*class) > 0);
        let Some(&class) = wanting.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.5)) else { return };
        let (purchases, freed) = (self.purchases(class), self.nodes.freed_cost());
        let cost = |bin_type: &usize| problem.bin_types[*bin_type].cost;
        let suitable = purchases.iter().copied().filter(|bin_type| {
            (TUNING.local.smallest_spare * freed..=freed).contains(&cost(bin_type))
                && self.nodes.may_buy(*bin_type, None)
        });
        if let Some(&bin_type) = suitable.collect::<Vec<_>>().choose(&mut self.rng) {
            let slot = self.nodes.vacant_slot();
            self.nodes.set(slot, Node::empty(Some(bin_type)));
        }
    }
}
