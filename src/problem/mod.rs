//! A batch as integers: classes of interchangeable pods, bin types, and counting rules.
//!
//! Nothing here or in the solver knows of Kubernetes. `models/README.md` gives the mathematics.

mod commitments;
mod ledger;
mod load;
mod residual;
mod solution;
mod symmetry;

use std::sync::Arc;

pub use commitments::{Commitments, Usage, UsageId};
use fixedbitset::FixedBitSet;
pub use ledger::Ledger;
pub use load::{Load, Piece, Role};
pub use solution::{Bin, COST_TOLERANCE, Score, Solution, unsupported};

pub type ClassId = usize;
pub type BinTypeId = usize;
pub type RuleId = usize;

/// Room in a dimension that nothing limits.
pub const UNLIMITED: i64 = i64::MAX / 4;

#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub dimensions: usize,
    pub classes: Vec<Class>,
    pub bin_types: Vec<BinType>,
    pub existing_nodes: Vec<ExistingNode>,
    pub node_rules: Vec<NodeRule>,
    pub domain_rules: Vec<DomainRule>,
    pub rows: Vec<Row>,
    pub commitments: Commitments,
    /// A cost below this counts as this, so that the goals after cost decide.
    pub cost_floor: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Class {
    pub count: u32,
    pub piece: Piece,
    pub allowed: FixedBitSet,
    /// 0 for pods that must have a place. The rest may be left out, higher ranks sooner.
    pub rank: usize,
    /// Allowed bin types that bounds must count on, but plans must not use.
    pub shunned: FixedBitSet,
    /// The domain rules that it holds or is counted by.
    pub domain_rules: Vec<RuleId>,
}

/// A node that can be bought, or one way to keep a node that exists.
#[derive(Clone, Debug, Default)]
pub struct BinType {
    /// Dollars an hour. For an existing node it is what keeping it so costs beyond its removal, which may be less than
    /// nothing. If it stays in any case, it is what that costs beyond leaving it alone.
    pub price: f64,
    /// What the search charges: less than the price for a node that a small saving should not disturb.
    pub cost: f64,
    /// What commitments take it for, if any could cover it.
    pub usage: Option<UsageId>,
    /// Spending in a higher tier is avoided at any cost in the lower ones.
    pub tier: usize,
    /// Greedy packing tries families in this order, and keeps each node within one.
    pub family: usize,
    pub room: Vec<i64>,
    /// Bin types of one cell lie in the same domain of every domain rule.
    pub cell: usize,
    pub supply: Option<u32>,
    pub existing_node: Option<usize>,
    /// Pods that have their place as soon as this bin type is kept.
    pub keeps: Vec<(ClassId, u32)>,
    /// Members of node rules that are on the node from the start.
    pub residents: Vec<(RuleId, u32)>,
    /// DaemonSet pods that are left without room if this bin type is kept.
    pub unplaced_daemons: u32,
    /// It stands for choices that were not listed one by one, so bounds must count it and plans must not.
    pub bound_only: bool,
}

/// An existing node. At most one of its bin types is kept; the first is the node as it is.
#[derive(Clone, Debug)]
pub struct ExistingNode {
    pub bin_types: Vec<BinTypeId>,
    pub removable: bool,
}

/// Binds each node on which a holder is placed.
#[derive(Clone, Debug)]
pub struct NodeRule {
    pub test: NodeTest,
    pub holders: Vec<ClassId>,
    pub members: Vec<ClassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeTest {
    AtMost(u32),
    /// A member that is resident or no holder must be there. With `may_seed`, one node can do without,
    /// if no member is resident anywhere.
    Near {
        may_seed: bool,
    },
    /// The members together take this much, once.
    Shared {
        dimension: usize,
        amount: i64,
    },
}

/// Binds each domain, such as a zone, in which a holder is placed.
#[derive(Clone, Debug)]
pub struct DomainRule {
    pub test: DomainTest,
    /// Sorted, as are `members`.
    pub holders: Vec<ClassId>,
    pub members: Vec<ClassId>,
    /// By cell.
    pub domain_of: Arc<[Option<usize>]>,
    /// By domain: the members that no plan moves.
    pub start: Vec<u32>,
}

#[derive(Clone, Debug)]
pub enum DomainTest {
    /// Members that were there, with the `early` ones placed, lead the emptiest compared domain by at most
    /// `max_skew`. Other members can be placed last, so they only lift the emptiest.
    Spread { max_skew: u32, compared: Vec<usize>, early: Vec<ClassId> },
    /// At most `most` members. If it `binds_residents`, no member may join a holder that is kept.
    Apart { most: u32, binds_residents: bool },
    /// As for nodes.
    Near { may_seed: bool },
}

/// The sum over bin types of a coefficient times the number of nodes stays within `limit`.
#[derive(Clone, Debug)]
pub struct Row {
    pub terms: Vec<(BinTypeId, f64)>,
    pub limit: f64,
    /// It asks for more than the cluster does, so plans must keep it and bounds must not count on it.
    pub is_conservative: bool,
}

impl Row {
    pub fn new(terms: Vec<(BinTypeId, f64)>, limit: f64) -> Self {
        Self { terms, limit, is_conservative: false }
    }

    pub fn allows(&self, total: f64) -> bool {
        total <= self.limit + Self::slack(self.limit)
    }

    /// Sums of prices and bytes are not exact in floating point.
    pub fn slack(limit: f64) -> f64 {
        1e-9 + limit.abs() * 1e-14
    }
}

impl ExistingNode {
    pub fn is_choice(&self) -> bool {
        self.removable || self.bin_types.len() > 1
    }
}

impl BinType {
    pub fn is_new(&self) -> bool {
        self.existing_node.is_none()
    }

    pub fn resident(&self, rule: RuleId) -> u32 {
        self.residents.iter().find(|(id, _)| *id == rule).map_or(0, |(_, count)| *count)
    }
}

impl Problem {
    /// Tells each class of the rules that name it.
    pub fn index_rules(&mut self) {
        for (id, rule) in self.node_rules.iter().enumerate() {
            for class in union(&rule.holders, &rule.members) {
                let (holds, members) = (contains(&rule.holders, class), contains(&rule.members, class).into());
                self.classes[class].piece.roles.push(Role { rule: id, test: rule.test, holds, members });
            }
        }
        for (id, rule) in self.domain_rules.iter().enumerate() {
            union(&rule.holders, &rule.members).into_iter().for_each(|class| self.classes[class].domain_rules.push(id));
        }
    }

    pub fn ranks(&self) -> usize {
        self.classes.iter().map(|class| class.rank + 1).max().unwrap_or(1)
    }

    pub fn tiers(&self) -> usize {
        self.bin_types.iter().map(|bin_type| bin_type.tier + 1).max().unwrap_or(1)
    }

    pub fn cells(&self) -> usize {
        self.bin_types.iter().map(|bin_type| bin_type.cell + 1).max().unwrap_or(1)
    }

    pub fn pods(&self) -> u64 {
        self.classes.iter().map(|class| u64::from(class.count)).sum()
    }

    /// Of a pod, by dimension.
    pub fn mean_size(&self) -> Vec<f64> {
        let total = |dimension: usize| -> f64 {
            self.classes.iter().map(|class| class.piece.size[dimension] as f64 * f64::from(class.count)).sum()
        };
        (0..self.dimensions).map(|dimension| total(dimension) / self.pods().max(1) as f64).collect()
    }

    pub fn has_choices(&self) -> bool {
        self.existing_nodes.iter().any(ExistingNode::is_choice)
    }

    /// Whether a plan may put the class on the bin type.
    pub fn permits(&self, class: ClassId, bin_type: BinTypeId) -> bool {
        let class = &self.classes[class];
        class.allowed.contains(bin_type) && !class.shunned.contains(bin_type) && !self.bin_types[bin_type].bound_only
    }

    /// Whether what bounds may count on differs from what plans may use.
    pub fn is_narrowed(&self) -> bool {
        self.bin_types.iter().any(|bin_type| bin_type.bound_only)
            || self.classes.iter().any(|class| !class.shunned.is_clear())
            || self.rows.iter().any(|row| row.is_conservative)
    }

    /// By bin type: its rows and coefficients.
    pub fn terms(&self) -> Vec<Vec<(usize, f64)>> {
        let mut terms = vec![Vec::new(); self.bin_types.len()];
        for (index, row) in self.rows.iter().enumerate() {
            row.terms.iter().for_each(|(bin_type, each)| terms[*bin_type].push((index, *each)));
        }
        terms
    }

    /// The ways in which a plan may keep an existing node, and `None` if it may remove it.
    pub fn options(&self, node: usize) -> Vec<Option<BinTypeId>> {
        let node = &self.existing_nodes[node];
        let bin_types = node.bin_types.iter().filter(|bin_type| !self.bin_types[**bin_type].bound_only);
        bin_types.copied().map(Some).chain(node.removable.then_some(None)).collect()
    }

    /// It is added to every solution's price and cost, so that none is negative.
    pub fn base(&self) -> f64 {
        let least = |node: &ExistingNode| node.bin_types.iter().map(|id| self.bin_types[*id].cost).fold(0.0, f64::min);
        0.0 - self.existing_nodes.iter().map(least).sum::<f64>()
    }

    /// Of leaving all as it is, with no floor under its cost.
    pub fn idle_score(&self) -> Score {
        let score = Solution::idle(&self.untouched()).measure(self).unwrap_or_default();
        Score { cost: score.cost - score.saving, saving: 0.0, ..score }
    }

    /// Each existing node as it is.
    pub fn untouched(&self) -> Vec<BinTypeId> {
        self.existing_nodes.iter().map(|node| node.bin_types[0]).collect()
    }

    /// The pods of each class that need a place when these bin types are kept.
    pub fn demand(&self, kept: &[BinTypeId]) -> Vec<u32> {
        let mut demand: Vec<u32> = self.classes.iter().map(|class| class.count).collect();
        for (class, count) in kept.iter().flat_map(|bin_type| &self.bin_types[*bin_type].keeps) {
            demand[*class] -= count;
        }
        demand
    }
}

pub fn contains(sorted: &[ClassId], class: ClassId) -> bool {
    sorted.binary_search(&class).is_ok()
}

pub fn union(a: &[ClassId], b: &[ClassId]) -> Vec<ClassId> {
    let mut all = [a, b].concat();
    all.sort_unstable();
    all.dedup();
    all
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Sorted, with the counts of equal keys added up.
pub fn summed(entries: impl IntoIterator<Item = (usize, u32)>) -> Vec<(usize, u32)> {
    let mut entries: Vec<_> = entries.into_iter().filter(|(_, count)| *count > 0).collect();
    entries.sort_unstable();
    entries.dedup_by(|later, earlier| {
        let same = later.0 == earlier.0;
        earlier.1 += if same { later.1 } else { 0 };
        same
    });
    entries
}
