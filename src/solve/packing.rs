//! A problem with its rules across nodes settled or set aside: items to pack into types of bin.

use fixedbitset::FixedBitSet;

use super::domain_bounds::Divider;
use super::tuning::TUNING;
use super::work_budget::WorkBudget;
use crate::problem::{
    Bin, BinTypeId, ClassId, Load, Piece, Problem, Row, RuleId, Score, Solution, UNLIMITED, gcd, summed,
};

/// Pods that go to a node together, and where they may go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodGroup {
    pub parts: Vec<(ClassId, u32)>,
    pub allowed: FixedBitSet,
    pub count: u32,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub parts: Vec<(ClassId, u32)>,
    pub count: u32,
    pub piece: Piece,
    pub rank: usize,
    /// For leaving one out.
    pub penalty: f64,
}

#[derive(Clone, Debug)]
pub struct BinType {
    pub bin_type: BinTypeId,
    pub cost: f64,
    pub room: Vec<i64>,
    pub supply: u32,
    pub is_new: bool,
    /// The items of which at least one fits.
    pub takes: FixedBitSet,
    pub residents: Vec<(RuleId, u32)>,
    /// What one bin takes of each limit.
    pub usage: Vec<(usize, f64)>,
    /// The dimensions that it can run out of.
    pub binding: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Packing {
    pub items: Vec<Item>,
    pub types: Vec<BinType>,
    pub limits: Vec<f64>,
    pub rules: usize,
}

/// One bin's load.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pattern {
    pub bin_type: usize,
    /// Sorted by item.
    pub items: Vec<(usize, u32)>,
}

/// Patterns and how often each is used.
pub type Layout = Vec<(Pattern, u32)>;

/// What is still to be packed, and what is left to pack it in.
#[derive(Clone, Debug)]
pub struct Stock {
    pub demand: Vec<u32>,
    pub supply: Vec<u32>,
    pub limits: Vec<f64>,
}

impl BinType {
    /// What one of the item takes of each dimension that binds.
    pub fn shares(&self, item: &Item) -> impl Iterator<Item = f64> {
        self.binding.iter().map(|dimension| item.piece.size[*dimension] as f64 / self.room[*dimension].max(1) as f64)
    }
}

impl Pattern {
    pub fn value(&self, values: &[f64]) -> f64 {
        self.items.iter().map(|(item, count)| values[*item] * f64::from(*count)).sum()
    }

    /// Without what goes beyond the demand.
    pub fn trimmed(&self, demand: &[u32]) -> Self {
        let items = self.items.iter().map(|&(item, count)| (item, count.min(demand[item])));
        Self { bin_type: self.bin_type, items: items.filter(|(_, count)| *count > 0).collect() }
    }
}

impl Stock {
    /// How many more bins of the type may be used.
    pub fn bins(&self, packing: &Packing, bin_type: usize) -> u32 {
        let usage = packing.types[bin_type].usage.iter().filter(|(_, each)| *each > 0.0);
        let within =
            usage.map(|&(row, each)| ((self.limits[row] + Row::slack(packing.limits[row]) / 2.0) / each) as u32);
        within.fold(self.supply[bin_type], u32::min)
    }

    /// How often the pattern can be used whole.
    pub fn copies(&self, packing: &Packing, pattern: &Pattern) -> u32 {
        let by_demand = pattern.items.iter().map(|(item, count)| self.demand[*item] / count).min();
        by_demand.unwrap_or(0).min(self.bins(packing, pattern.bin_type))
    }

    pub fn take(&mut self, packing: &Packing, pattern: &Pattern, copies: u32) {
        pattern.items.iter().for_each(|(item, count)| self.demand[*item] -= count * copies);
        self.take_bins(packing, pattern.bin_type, copies);
    }

    pub fn give_back(&mut self, packing: &Packing, pattern: &Pattern, copies: u32) {
        pattern.items.iter().for_each(|(item, count)| self.demand[*item] += count * copies);
        self.give_bins_back(packing, pattern.bin_type, copies);
    }

    pub fn take_bins(&mut self, packing: &Packing, bin_type: usize, bins: u32) {
        self.supply[bin_type] -= bins;
        packing.types[bin_type].usage.iter().for_each(|(row, each)| self.limits[*row] -= each * f64::from(bins));
    }

    pub fn give_bins_back(&mut self, packing: &Packing, bin_type: usize, bins: u32) {
        self.supply[bin_type] += bins;
        packing.types[bin_type].usage.iter().for_each(|(row, each)| self.limits[*row] += each * f64::from(bins));
    }

    /// Uses the pattern up to `copies` times, the last ones trimmed to what is still wanted.
    pub fn take_trimmed(&mut self, packing: &Packing, pattern: &Pattern, mut copies: u32, layout: &mut Layout) {
        while copies > 0 {
            let pattern = pattern.trimmed(&self.demand);
            let whole = self.copies(packing, &pattern).min(copies);
            if whole == 0 {
                return;
            }
            self.take(packing, &pattern, whole);
            layout.push((pattern, whole));
            copies -= whole;
        }
    }

    pub fn wanted(&self) -> Vec<usize> {
        (0..self.demand.len()).filter(|item| self.demand[*item] > 0).collect()
    }
}

impl Packing {
    /// Packs the pod groups into the kept bin types, which are paid for, and into new ones.
    pub fn for_search(problem: &Problem, groups: Vec<PodGroup>, kept: &[BinTypeId]) -> Self {
        Self::beside(problem, groups, kept).undominated()
    }

    /// These pods divided by domain, with every bin type that a plan might use for them.
    pub fn for_fleet(problem: &Problem, kept: &[BinTypeId], demand: &[u32], work: &mut WorkBudget<'_>) -> Self {
        let divider = Divider::new(problem, kept, demand);
        let groups = (0..demand.len()).filter(|class| demand[*class] > 0).flat_map(|id| {
            let mut allowed = problem.classes[id].allowed.clone();
            allowed.difference_with(&problem.classes[id].shunned);
            divider.divide(id, &allowed).unwrap_or(vec![PodGroup { parts: vec![(id, 1)], allowed, count: demand[id] }])
        });
        let packing = Self::beside(problem, groups.collect(), kept);
        work.spend(TUNING.work.packing + TUNING.fleets.work.pair * packing.items.len() * packing.types.len());
        packing
    }

    fn beside(problem: &Problem, groups: Vec<PodGroup>, kept: &[BinTypeId]) -> Self {
        let factor = tier_factor(problem);
        let new =
            problem.bin_types.iter().enumerate().filter(|(_, bin_type)| bin_type.is_new() && !bin_type.bound_only);
        let new = new.map(|(id, bin_type)| (id, bin_type.cost * factor.powi(bin_type.tier as i32)));
        let bin_types: Vec<_> = kept.iter().map(|bin_type| (*bin_type, 0.0)).chain(new).collect();

        let mut is_kept = FixedBitSet::with_capacity(problem.bin_types.len());
        is_kept.extend(kept.iter().copied());
        let rows = problem.rows.iter().map(|row| {
            let held: f64 = row.terms.iter().filter(|(bin_type, _)| is_kept[*bin_type]).map(|(_, each)| each).sum();
            let new = row.terms.iter().filter(|(bin_type, _)| problem.bin_types[*bin_type].is_new());
            Row::new(new.copied().collect(), row.limit - held)
        });
        let rows: Vec<Row> = rows.filter(|row| !row.terms.is_empty()).collect();
        let mut packing = Self::new(problem, groups, &bin_types, &rows);
        packing.types.retain(|bin_type| !bin_type.takes.is_clear());
        packing
    }

    /// Every plan that meets the goals ahead of cost as well as `standard` does is a solution of this packing,
    /// once the bin types' `keeps` are counted. `cost_of` prices the bin types.
    pub fn relaxed(problem: &Problem, standard: Option<&Score>, cost_of: impl Fn(BinTypeId) -> f64) -> Self {
        Self::relaxed_in_full(problem, standard, cost_of).undominated()
    }

    /// The same with the dominated bin types too, which a commitment may make worth having.
    pub fn relaxed_in_full(problem: &Problem, standard: Option<&Score>, cost_of: impl Fn(BinTypeId) -> f64) -> Self {
        let demand = problem.demand(&[]);
        let divider = Divider::new(problem, &[], &demand);
        // Pods that stay, or are left out, need not even out the domains.
        let keeps_none = problem.bin_types.iter().all(|bin_type| bin_type.keeps.is_empty());
        let groups = problem.classes.iter().enumerate().flat_map(|(id, class)| {
            let places_all = keeps_none && standard.is_none_or(|standard| standard.left[class.rank] == 0);
            let whole = || vec![PodGroup { parts: vec![(id, 1)], allowed: class.allowed.clone(), count: class.count }];
            places_all.then(|| divider.divide_by_price(id, &class.allowed)).flatten().unwrap_or_else(whole)
        });
        let bin_types: Vec<_> = (0..problem.bin_types.len()).map(|bin_type| (bin_type, cost_of(bin_type))).collect();
        let mut rows: Vec<Row> = problem.rows.iter().filter(|row| !row.is_conservative).cloned().collect();
        for node in problem.existing_nodes.iter().filter(|node| node.bin_types.len() > 1) {
            let signs = [1.0].into_iter().chain((!node.removable).then_some(-1.0));
            rows.extend(
                signs.map(|sign| Row::new(node.bin_types.iter().map(|bin_type| (*bin_type, sign)).collect(), sign)),
            );
        }
        let mut add_row = |limit: f64, each: &dyn Fn(BinTypeId) -> f64| {
            let terms: Vec<_> = (0..problem.bin_types.len())
                .map(|bin_type| (bin_type, each(bin_type)))
                .filter(|(_, each)| *each > 0.0)
                .collect();
            rows.extend((!terms.is_empty()).then_some(Row::new(terms, limit)));
        };
        if let Some(standard) = standard {
            add_row(standard.unplaced_daemons.into(), &|bin_type| problem.bin_types[bin_type].unplaced_daemons.into());
            for (tier, spent) in standard.spending.iter().enumerate().skip(1) {
                add_row(spent + 1e-7, &|bin_type| {
                    let bin_type = &problem.bin_types[bin_type];
                    if bin_type.tier == tier { problem.spending(bin_type) } else { 0.0 }
                });
            }
        }
        Self::new(problem, groups.collect(), &bin_types, &rows)
    }

    fn new(problem: &Problem, groups: Vec<PodGroup>, bin_types: &[(BinTypeId, f64)], rows: &[Row]) -> Self {
        let mut usage = vec![Vec::new(); problem.bin_types.len()];
        for (index, row) in rows.iter().enumerate() {
            row.terms.iter().for_each(|(bin_type, each)| usage[*bin_type].push((index, *each)));
        }
        let mut items: Vec<Item> = groups.iter().map(|group| item(problem, group)).collect();
        let mut load = Load::new(problem.node_rules.len());
        let mut types = Vec::new();
        for &(id, cost) in bin_types {
            let bin_type = &problem.bin_types[id];
            load.reset(&bin_type.room, &bin_type.residents);
            let mut takes = FixedBitSet::with_capacity(items.len());
            takes.extend((0..items.len()).filter(|item| groups[*item].allowed[id] && load.fits(&items[*item].piece)));
            let mut bin_type = BinType {
                bin_type: id,
                cost,
                room: bin_type.room.clone(),
                supply: bin_type.supply.unwrap_or(u32::MAX),
                is_new: bin_type.is_new(),
                takes,
                residents: bin_type.residents.clone(),
                usage: std::mem::take(&mut usage[id]),
                binding: Vec::new(),
            };
            tighten(&mut bin_type, &items);
            types.push(bin_type);
        }
        let dearest = types.iter().map(|bin_type| bin_type.cost).fold(1e-3, f64::max);
        let ranks = problem.ranks();
        let step = TUNING.packing.weight_range.powf(1.0 / ranks as f64).min(TUNING.packing.most_weight_step);
        for item in &mut items {
            let pods: u32 = item.parts.iter().map(|(_, count)| count).sum();
            item.penalty =
                TUNING.packing.penalty * dearest * f64::from(pods) * step.powi((ranks - 1 - item.rank) as i32);
        }
        Self { items, types, limits: rows.iter().map(|row| row.limit).collect(), rules: problem.node_rules.len() }
    }

    fn undominated(self) -> Self {
        Self { types: undominated(self.types), ..self }
    }

    /// By item: the types that take it.
    pub fn reaches(&self) -> Vec<FixedBitSet> {
        let mut reaches = vec![FixedBitSet::with_capacity(self.types.len()); self.items.len()];
        for (index, bin_type) in self.types.iter().enumerate() {
            bin_type.takes.ones().for_each(|item| reaches[item].insert(index));
        }
        reaches
    }

    pub fn stock(&self) -> Stock {
        Stock {
            demand: self.items.iter().map(|item| item.count).collect(),
            supply: self.types.iter().map(|bin_type| bin_type.supply).collect(),
            limits: self.limits.clone(),
        }
    }

    pub fn stock_after(&self, layout: &Layout) -> Stock {
        let mut stock = self.stock();
        layout.iter().for_each(|(pattern, copies)| stock.take(self, pattern, *copies));
        stock
    }

    pub fn cost(&self, layout: &[(Pattern, u32)]) -> f64 {
        layout.iter().map(|(pattern, copies)| self.types[pattern.bin_type].cost * f64::from(*copies)).sum()
    }

    pub fn penalty(&self, demand: &[u32], among: &[usize]) -> f64 {
        among.iter().map(|item| self.items[*item].penalty * f64::from(demand[*item])).sum()
    }

    /// Cost with the penalties for what is left out.
    pub fn loss(&self, layout: &Layout) -> f64 {
        let stock = self.stock_after(layout);
        self.cost(layout) + self.penalty(&stock.demand, &stock.wanted())
    }

    /// Leaves `load` holding the items, if they fit.
    pub fn holds(&self, load: &mut Load, bin_type: usize, items: &[(usize, u32)]) -> bool {
        let bin_type = &self.types[bin_type];
        load.reset(&bin_type.room, &bin_type.residents);
        items.iter().all(|(item, _)| bin_type.takes[*item])
            && load.try_add(items.iter().map(|(item, count)| (&self.items[*item].piece, *count)))
    }

    pub fn solution(&self, layout: &Layout, kept: &[BinTypeId]) -> Solution {
        let mut bins: Vec<Bin> = Vec::new();
        for (pattern, copies) in layout {
            let parts = pattern
                .items
                .iter()
                .flat_map(|&(item, n)| self.items[item].parts.iter().map(move |(class, each)| (*class, each * n)));
            bins.push(Bin { bin_type: self.types[pattern.bin_type].bin_type, pods: summed(parts), copies: *copies });
        }
        let used: FixedBitSet = bins.iter().map(|bin| bin.bin_type).collect();
        bins.extend(kept.iter().filter(|bin_type| !used.contains(**bin_type)).map(|&bin_type| Bin {
            bin_type,
            pods: Vec::new(),
            copies: 1,
        }));
        Solution { bins }
    }
}

/// How much dearer the search takes each tier to be than the one below.
pub fn tier_factor(problem: &Problem) -> f64 {
    TUNING
        .packing
        .weight_range
        .powf(1.0 / problem.tiers() as f64)
        .clamp(TUNING.packing.least_tier_step, TUNING.packing.most_weight_step)
}

fn item(problem: &Problem, group: &PodGroup) -> Item {
    let mut piece = Piece::default();
    group.parts.iter().for_each(|(class, count)| piece.absorb(&problem.classes[*class].piece, *count));
    let rank = group.parts.iter().map(|(class, _)| problem.classes[*class].rank).min().unwrap_or(0);
    Item { parts: group.parts.clone(), count: group.count, piece, rank, penalty: 0.0 }
}

/// Takes away room that no load could use, which strengthens both bounds and dominance.
fn tighten(bin_type: &mut BinType, items: &[Item]) {
    let dimensions = bin_type.room.len();
    let (mut step, mut total) = (vec![0; dimensions], vec![0_f64; dimensions]);
    // The most of one dimension that can come with the whole of another.
    let mut ratio = vec![0_f64; dimensions * dimensions];
    let mut is_shared = vec![false; dimensions];
    for item in bin_type.takes.ones().map(|item| &items[item]) {
        item.piece.shared_dimensions().for_each(|dimension| is_shared[dimension] = true);
        for (dimension, &size) in item.piece.size.iter().enumerate().filter(|(_, size)| **size > 0) {
            if step[dimension] != 1 {
                step[dimension] = gcd(size, step[dimension]);
            }
            total[dimension] += size as f64 * f64::from(item.count);
            for (other, &with) in item.piece.size.iter().enumerate() {
                let most = &mut ratio[dimension * dimensions + other];
                *most = most.max(size as f64 / with as f64);
            }
        }
    }
    for dimension in (0..dimensions).filter(|dimension| !is_shared[*dimension] && step[*dimension] > 0) {
        bin_type.room[dimension] -= bin_type.room[dimension] % step[dimension];
    }
    for dimension in (0..dimensions).filter(|dimension| !is_shared[*dimension]) {
        let others = (0..dimensions)
            .filter(|other| *other != dimension && (*other > dimension || bin_type.binding.contains(other)));
        let reach = others
            .map(|other| ratio[dimension * dimensions + other] * bin_type.room[other] as f64)
            .fold(total[dimension], f64::min);
        if reach * (1.0 + 1e-12) <= bin_type.room[dimension] as f64 {
            bin_type.room[dimension] = bin_type.room[dimension].min((reach * (1.0 + 1e-12)).ceil() as i64);
        } else if bin_type.room[dimension] < UNLIMITED / 2 {
            bin_type.binding.push(dimension);
        }
    }
    bin_type.binding.extend((0..dimensions).filter(|dimension| is_shared[*dimension] && bin_type.room[*dimension] > 0));
}

fn undominated(types: Vec<BinType>) -> Vec<BinType> {
    let (mut new, mut kept): (Vec<_>, Vec<_>) = types.into_iter().partition(|bin_type| bin_type.is_new);
    let bulk = |bin_type: &BinType| bin_type.room.iter().map(|room| (*room as f64).ln_1p()).sum::<f64>();
    new.sort_by(|a, b| {
        a.cost
            .total_cmp(&b.cost)
            .then(b.takes.count_ones(..).cmp(&a.takes.count_ones(..)))
            .then(bulk(b).total_cmp(&bulk(a)))
    });
    let existing = kept.len();
    for candidate in new.into_iter().filter(|bin_type| !bin_type.takes.is_clear()) {
        let usage = |row: usize| candidate.usage.iter().find(|(id, _)| *id == row).map_or(0.0, |(_, each)| *each);
        let dominates = |other: &BinType| {
            other.supply == u32::MAX
                && other.room.iter().zip(&candidate.room).all(|(more, less)| more >= less)
                && other.residents == candidate.residents
                && other.usage.iter().all(|(row, each)| *each <= usage(*row))
                && candidate.takes.is_subset(&other.takes)
        };
        if !kept[existing..].iter().any(dominates) {
            kept.push(candidate);
        }
    }
    kept
}
