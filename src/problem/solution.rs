//! An answer to a problem, and how good it is.

use std::cmp::Ordering;

use super::{BinTypeId, ClassId, Ledger, Load, NodeTest, Problem, Row, RuleId};

/// Dollars an hour below which two costs are the same.
pub const COST_TOLERANCE: f64 = 1e-9;

/// Some nodes of one bin type with the same load.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bin {
    pub bin_type: BinTypeId,
    pub pods: Vec<(ClassId, u32)>,
    pub copies: u32,
}

/// Every existing node that stays has a bin, even if it receives nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Solution {
    pub bins: Vec<Bin>,
}

/// The goals, in their order. Less is better.
#[derive(Clone, Debug, Default)]
pub struct Score {
    pub unplaced_daemons: u32,
    /// By rank.
    pub left: Vec<u32>,
    /// By tier. The first is no goal of its own.
    pub spending: Vec<f64>,
    pub cost: f64,
    pub evictions: u32,
    /// How far the cost would lie below the problem's floor. Here more is better.
    pub saving: f64,
    pub nodes: u32,
    /// What is really paid, which bounds are about.
    pub price: f64,
    /// The part of the price and the cost that marginal prices do not show.
    pub shortfall: f64,
}

impl Score {
    pub fn places_everything(&self) -> bool {
        self.unplaced_daemons == 0 && self.left.iter().all(|left| *left == 0)
    }

    /// Whether nothing ahead of cost could be better.
    pub fn is_ideal(&self) -> bool {
        self.places_everything() && self.spending.iter().skip(1).all(|spent| *spent == 0.0)
    }

    pub fn beats(&self, other: &Self) -> bool {
        let money = |a: &f64, b: &f64| if (a - b).abs() <= COST_TOLERANCE { Ordering::Equal } else { a.total_cmp(b) };
        let tiers = self.spending.iter().zip(&other.spending).skip(1).rev();
        let order = (self.unplaced_daemons, &self.left).cmp(&(other.unplaced_daemons, &other.left));
        let order = tiers.chain([(&self.cost, &other.cost)]).fold(order, |order, (a, b)| order.then(money(a, b)));
        let order = order.then(self.evictions.cmp(&other.evictions)).then(money(&other.saving, &self.saving));
        order.then(self.nodes.cmp(&other.nodes)).is_lt()
    }

    /// Before any node is counted, and with every pod left out.
    pub fn opening(problem: &Problem) -> Self {
        let (base, mut left) = (problem.base(), vec![0; problem.ranks()]);
        problem.classes.iter().for_each(|class| left[class.rank] += class.count);
        Self { left, spending: vec![0.0; problem.tiers()], cost: base, price: base, ..Self::default() }
    }

    /// Once all nodes are counted. `usages` has their numbers.
    pub fn closed(self, problem: &Problem, usages: &[f64]) -> Self {
        let (shortfall, floor) = (problem.commitments.shortfall(usages), problem.cost_floor);
        let cost = self.cost + shortfall;
        Self {
            cost: cost.max(floor),
            saving: (floor - cost).max(0.0),
            price: self.price + shortfall,
            shortfall,
            ..self
        }
    }
}

impl Solution {
    /// These bin types of existing nodes, with no pod added and no node bought.
    pub fn idle(kept: &[BinTypeId]) -> Self {
        Self { bins: kept.iter().map(|&bin_type| Bin { bin_type, pods: Vec::new(), copies: 1 }).collect() }
    }

    pub fn kept(&self, problem: &Problem) -> Vec<BinTypeId> {
        self.bins.iter().map(|bin| bin.bin_type).filter(|bin_type| !problem.bin_types[*bin_type].is_new()).collect()
    }

    /// The pods of each class that have no place; `None` if more are placed than there are.
    pub fn left(&self, problem: &Problem) -> Option<Vec<u32>> {
        let mut left: Vec<u32> = problem.classes.iter().map(|class| class.count).collect();
        for bin in &self.bins {
            for (class, count) in bin.pods.iter().chain(&problem.bin_types[bin.bin_type].keeps) {
                left[*class] = left[*class].checked_sub(count * bin.copies)?;
            }
        }
        Some(left)
    }

    pub fn buys_nodes(&self, problem: &Problem) -> bool {
        self.bins.iter().any(|bin| problem.bin_types[bin.bin_type].is_new())
    }

    /// By class: the pods that it gives a new place.
    pub fn placed(&self, problem: &Problem) -> Vec<u32> {
        let mut placed = vec![0; problem.classes.len()];
        for bin in &self.bins {
            bin.pods.iter().for_each(|(class, count)| placed[*class] += count * bin.copies);
        }
        placed
    }

    /// Whether some pod is left out that a node could take, were it not for other pods or a limit.
    pub fn has_placeable_left(&self, problem: &Problem) -> bool {
        let left = self.left(problem).unwrap_or_default();
        problem.classes.iter().zip(left).any(|(class, left)| left > 0 && !class.allowed.is_clear())
    }

    pub fn ledger<'a>(&self, problem: &'a Problem) -> Ledger<'a> {
        let mut ledger = Ledger::new(problem, &self.kept(problem));
        for bin in &self.bins {
            for (class, count) in &bin.pods {
                ledger.add(*class, problem.bin_types[bin.bin_type].cell, (count * bin.copies) as i32);
            }
        }
        ledger
    }

    /// `None` if it breaks any rule, or leaves out a pod that must have a place.
    pub fn score(&self, problem: &Problem) -> Option<Score> {
        let score = self.measure(problem)?;
        let is_feasible = score.left[0] == 0
            && self.keeps_counts(problem)
            && self.keeps_node_rules(problem)
            && self.ledger(problem).first_breach().is_none();
        is_feasible.then_some(score)
    }

    /// The score that it would have if it were feasible.
    pub fn measure(&self, problem: &Problem) -> Option<Score> {
        let (mut score, mut usages) = (Score::opening(problem), problem.commitments.start());
        score.left.fill(0);
        for (class, left) in problem.classes.iter().zip(self.left(problem)?) {
            score.left[class.rank] += left;
        }
        for bin in &self.bins {
            let (bin_type, copies) = (&problem.bin_types[bin.bin_type], f64::from(bin.copies));
            score.unplaced_daemons += bin_type.unplaced_daemons;
            score.spending[bin_type.tier] += problem.spending(bin_type) * copies;
            bin_type.usage.into_iter().for_each(|usage| usages[usage] += copies);
            score.cost += bin_type.cost * copies;
            score.price += bin_type.price * copies;
            score.nodes += bin.copies;
            let moved = bin.pods.iter().filter(|(class, _)| problem.classes[*class].rank == 0);
            score.evictions += moved.map(|(_, count)| count * bin.copies).sum::<u32>();
        }
        Some(score.closed(problem, &usages))
    }

    fn keeps_counts(&self, problem: &Problem) -> bool {
        let mut used = vec![0; problem.bin_types.len()];
        self.bins.iter().for_each(|bin| used[bin.bin_type] += bin.copies);
        let total = |row: &Row| row.terms.iter().map(|(bin_type, each)| each * f64::from(used[*bin_type])).sum::<f64>();
        problem
            .bin_types
            .iter()
            .zip(&used)
            .all(|(bin_type, used)| *used <= if bin_type.bound_only { 0 } else { bin_type.supply.unwrap_or(u32::MAX) })
            && problem.rows.iter().all(|row| row.allows(total(row)))
            && problem.existing_nodes.iter().all(|node| {
                match node.bin_types.iter().map(|bin_type| used[*bin_type]).sum() {
                    0 => node.removable,
                    kept => kept == 1,
                }
            })
    }

    fn keeps_node_rules(&self, problem: &Problem) -> bool {
        let mut load = Load::new(problem.node_rules.len());
        let mut seeds = vec![0; problem.node_rules.len()];
        for bin in self.bins.iter().filter(|bin| !bin.pods.is_empty()) {
            let bin_type = &problem.bin_types[bin.bin_type];
            load.reset(&bin_type.room, &bin_type.residents);
            let pieces = bin.pods.iter().map(|(class, count)| (&problem.classes[*class].piece, *count));
            if !bin.pods.iter().all(|(class, _)| problem.permits(*class, bin.bin_type)) || !load.try_add(pieces) {
                return false;
            }
            unsupported(problem, bin.bin_type, &bin.pods).into_iter().for_each(|rule| seeds[rule] += bin.copies);
        }
        let kept = self.kept(problem);
        seeds.iter().enumerate().all(|(rule, seeds)| *seeds == 0 || (*seeds == 1 && problem.may_seed(rule, &kept)))
    }
}

/// The `Near` rules whose holders have no partner on such a node.
pub fn unsupported(problem: &Problem, bin_type: BinTypeId, pods: &[(ClassId, u32)]) -> Vec<RuleId> {
    let roles = || pods.iter().flat_map(|(class, _)| &problem.classes[*class].piece.roles);
    let needs = roles().filter(|role| role.holds && matches!(role.test, NodeTest::Near { .. })).map(|role| role.rule);
    let mut rules: Vec<RuleId> = needs.filter(|rule| problem.bin_types[bin_type].resident(*rule) == 0).collect();
    rules.sort_unstable();
    rules.dedup();
    rules.retain(|rule| !roles().any(|role| role.rule == *rule && role.members > 0 && !role.holds));
    rules
}

impl Problem {
    /// Whether a holder of this node rule may be the first of its kind.
    pub fn may_seed(&self, rule: RuleId, kept: &[BinTypeId]) -> bool {
        self.node_rules[rule].test == NodeTest::Near { may_seed: true }
            && kept.iter().all(|bin_type| self.bin_types[*bin_type].resident(rule) == 0)
    }
}
