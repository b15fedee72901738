//! The relaxation in which pods and nodes can be divided at will.
//!
//! The LP only suggests prices for each type's resources. The bound is then worked out from those prices by weak
//! duality, so it holds however coarse the LP is and whatever HiGHS's tolerances.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::coverage::Coverage;
use super::highs::Program;
use super::packing::{BinType, Packing};
use super::tuning::TUNING;
use super::work_budget::WorkBudget;
use crate::problem::{BinTypeId, Commitments, NodeTest, Problem, contains};

const INFINITY: f64 = f64::INFINITY;

#[derive(Clone, Debug, Default)]
pub struct AggregateLp {
    /// No plan costs less.
    pub bound: f64,
    /// What one pod of each class adds to the cost.
    pub values: Vec<f64>,
    /// For each existing bin type: the share of it that is kept, and what keeping it costs beyond its worth.
    pub keeping: BTreeMap<BinTypeId, (f64, f64)>,
    /// The marginal price of each commitment, if the LP had them.
    pub supply_prices: Vec<f64>,
}

/// Bin types whose room is added up.
struct Pool {
    types: Vec<usize>,
    /// The largest room in each dimension, which scales its rows.
    scale: Vec<f64>,
}

/// Items of about the same proportions, poured together.
#[derive(Default)]
struct Blend {
    items: Vec<usize>,
    size: Vec<f64>,
    mass: f64,
}

struct Relaxation<'a> {
    problem: &'a Problem,
    packing: &'a Packing,
    /// None, unless their marginal prices are sought.
    commitments: &'a Commitments,
    /// By rank: how many pods may go without a place.
    may_leave: &'a [u32],
    pools: Vec<Pool>,
    /// By item: the pools that take it.
    reach: Vec<FixedBitSet>,
    /// By item: one number for its size.
    mass: Vec<f64>,
}

/// `packing` must be a relaxed one, whose items are the problem's classes or, if no pod is kept, parts of them.
pub fn solve(problem: &Problem, packing: &Packing, may_leave: &[u32], work: &mut WorkBudget<'_>) -> AggregateLp {
    solve_with(problem, packing, &Commitments::default(), may_leave, work)
}

pub fn supply_prices(problem: &Problem, work: &mut WorkBudget<'_>) -> Vec<f64> {
    let packing = Packing::relaxed_in_full(problem, None, |bin_type| problem.spending(&problem.bin_types[bin_type]));
    solve_with(problem, &packing, &problem.commitments, &[], work).supply_prices
}

fn solve_with(
    problem: &Problem,
    packing: &Packing,
    commitments: &Commitments,
    may_leave: &[u32],
    work: &mut WorkBudget<'_>,
) -> AggregateLp {
    let places_all = !problem.has_choices() && may_leave.iter().all(|pods| *pods == 0);
    let has_endless_supply =
        packing.types.iter().any(|bin_type| bin_type.supply == u32::MAX && bin_type.usage.is_empty());
    let counted = (places_all && has_endless_supply && !problem.node_rules.is_empty())
        .then(|| with_least_nodes(problem, packing));
    let packing = counted.as_ref().unwrap_or(packing);
    let totals: Vec<f64> = (0..problem.dimensions)
        .map(|d| {
            packing.items.iter().map(|item| item.piece.size[d] as f64 * f64::from(item.count)).sum::<f64>().max(1.0)
        })
        .collect();
    let pools = pools(packing, &totals);
    let mut reach = vec![FixedBitSet::with_capacity(pools.len()); packing.items.len()];
    for (index, pool) in pools.iter().enumerate() {
        let mut takes = FixedBitSet::with_capacity(packing.items.len());
        pool.types.iter().for_each(|bin_type| takes.union_with(&packing.types[*bin_type].takes));
        takes.ones().for_each(|item| reach[item].insert(index));
    }
    let mass = packing.items.iter().map(|item| {
        item.piece.size.iter().zip(&totals).map(|(size, total)| *size as f64 / total).sum::<f64>().max(1e-12)
    });
    let relaxation = Relaxation { problem, packing, commitments, may_leave, pools, reach, mass: mass.collect() };
    relaxation
        .solve(&totals, work)
        .unwrap_or_else(|| AggregateLp { values: vec![0.0; problem.classes.len()], ..AggregateLp::default() })
}

/// Each new type stands alone. Existing nodes are pooled with those whose free room has about the same shape and size.
fn pools(packing: &Packing, totals: &[f64]) -> Vec<Pool> {
    let (new, existing): (Vec<usize>, Vec<usize>) =
        (0..packing.types.len()).partition(|index| packing.types[*index].is_new);
    let mut groups: Vec<Vec<usize>> = existing.iter().map(|index| vec![*index]).collect();
    for fineness in TUNING.relaxation.pool_fineness {
        if groups.len() <= TUNING.relaxation.most_existing_pools {
            break;
        }
        let mut by_shape: BTreeMap<Vec<i32>, Vec<usize>> = BTreeMap::new();
        for &index in &existing {
            let room = packing.types[index].room.iter().zip(totals);
            let shape = room.map(|(room, total)| ((*room as f64 / total + 1e-9).log2() * fineness) as i32);
            by_shape.entry(shape.collect()).or_default().push(index);
        }
        groups = by_shape.into_values().collect();
    }
    let pool = |types: Vec<usize>| {
        let largest = |d: usize| types.iter().map(|index| packing.types[*index].room[d] as f64).fold(1.0, f64::max);
        Pool { scale: (0..totals.len()).map(largest).collect(), types }
    };
    new.into_iter().map(|index| vec![index]).chain(groups).map(pool).collect()
}

impl Relaxation<'_> {
    fn blends(&self, totals: &[f64]) -> Vec<Blend> {
        let mut blends = Vec::new();
        for fineness in TUNING.relaxation.blend_fineness {
            let mut by_shape: BTreeMap<(usize, &FixedBitSet, Vec<i64>), Blend> = BTreeMap::new();
            for (index, item) in self.packing.items.iter().enumerate() {
                let shares =
                    item.piece.size.iter().zip(totals).map(|(size, total)| *size as f64 / total / self.mass[index]);
                // Where pods may be left out, they count one by one, so their size matters as well as their shape.
                let may_leave = self.may_leave.get(item.rank).is_some_and(|pods| *pods > 0);
                let bulk = may_leave.then(|| (self.mass[index].log2() * fineness / 2.0) as i64);
                let shape = shares.map(|share| (share.sqrt() * fineness) as i64).chain(bulk).collect();
                let blend = by_shape.entry((item.rank, &self.reach[index], shape)).or_default();
                blend.size.resize(totals.len(), 0.0);
                blend
                    .size
                    .iter_mut()
                    .zip(&item.piece.size)
                    .for_each(|(sum, size)| *sum += *size as f64 * f64::from(item.count));
                blend.mass += self.mass[index] * f64::from(item.count);
                blend.items.push(index);
            }
            blends = by_shape.into_values().collect();
            if blends.len() <= TUNING.relaxation.most_blends {
                break;
            }
        }
        blends
    }

    fn solve(&self, totals: &[f64], work: &mut WorkBudget<'_>) -> Option<AggregateLp> {
        let (packing, blends) = (self.packing, self.blends(totals));
        let mut lp = Program::new();
        let mut blend_of = vec![0; packing.items.len()];
        for blend in &blends {
            let row = lp.add_row(1.0, INFINITY);
            blend.items.iter().for_each(|item| blend_of[*item] = row);
        }
        let limit_scales = limit_scales(packing);
        let limit_rows: Vec<usize> = packing
            .limits
            .iter()
            .zip(&limit_scales)
            .map(|(limit, scale)| lp.add_row(-INFINITY, limit / scale))
            .collect();
        let leave_rows: Vec<usize> =
            self.may_leave.iter().map(|pods| lp.add_row(-INFINITY, f64::from(*pods))).collect();
        let room_rows: Vec<Vec<usize>> =
            self.pools.iter().map(|_| totals.iter().map(|_| lp.add_row(-INFINITY, 0.0)).collect()).collect();

        let coverage = Coverage::new(&mut lp, self.commitments);
        let mut columns = vec![0; packing.types.len()];
        for (pool, rows) in self.pools.iter().zip(&room_rows) {
            for &index in &pool.types {
                let bin_type = &packing.types[index];
                let mut entries: BTreeMap<usize, f64> = BTreeMap::new();
                entries.extend(
                    bin_type.room.iter().enumerate().map(|(d, room)| (rows[d], -(*room as f64) / pool.scale[d])),
                );
                entries.extend(bin_type.usage.iter().map(|(row, each)| (limit_rows[*row], each / limit_scales[*row])));
                entries.extend(coverage.entry(&self.problem.bin_types[bin_type.bin_type]));
                for &(class, count) in &self.problem.bin_types[bin_type.bin_type].keeps {
                    *entries.entry(blend_of[class]).or_default() +=
                        self.mass[class] * f64::from(count) / blends[blend_of[class]].mass;
                }
                columns[index] = lp.add_column(bin_type.cost, most(bin_type), entries);
            }
        }
        for (row, blend) in blends.iter().enumerate() {
            let first = &packing.items[blend.items[0]];
            let pods: f64 = blend.items.iter().map(|item| f64::from(packing.items[*item].count)).sum();
            lp.add_column(self.ceiling() * pods, INFINITY, [(row, 1.0)]);
            if self.may_leave.get(first.rank).is_some_and(|pods| *pods > 0) {
                lp.add_column(0.0, INFINITY, [(row, 1.0), (leave_rows[first.rank], pods)]);
            }
        }

        // Most blends belong on few pools, so the others are added only when their prices say that they would pay.
        let mut poured = vec![FixedBitSet::with_capacity(self.pools.len()); blends.len()];
        let mut wanted: Vec<(usize, usize)> = Vec::new();
        for (row, blend) in blends.iter().enumerate() {
            let alone = |pool: usize| {
                let shares = blend.size.iter().zip(&self.pools[pool].scale).map(|(size, room)| size / room);
                packing.types[self.pools[pool].types[0]].cost * shares.fold(0.0, f64::max)
            };
            let (new, existing): (Vec<_>, Vec<_>) =
                self.reach[blend.items[0]].ones().partition(|pool| packing.types[self.pools[*pool].types[0]].is_new);
            wanted.extend(
                cheapest(new.into_iter().map(|pool| (pool, alone(pool)))).chain(existing).map(|pool| (row, pool)),
            );
        }
        let mut best: Option<AggregateLp> = None;
        for round in 0..TUNING.relaxation.most_rounds {
            for (row, pool) in wanted.drain(..) {
                poured[row].insert(pool);
                let used = blends[row].size.iter().enumerate().filter(|(_, size)| **size > 0.0);
                let used = used.map(|(d, size)| (room_rows[pool][d], size / self.pools[pool].scale[d]));
                lp.add_column(0.0, INFINITY, [(row, 1.0)].into_iter().chain(used));
            }
            let Some(optimum) = lp.solve(round > 0, work) else { break };
            let price = |row: usize| (-optimum.duals[row]).max(0.0);
            let of_pool = |(rows, pool): (&Vec<usize>, &Pool)| {
                rows.iter().zip(&pool.scale).map(|(row, scale)| price(*row) / scale).collect()
            };
            let mut prices = Prices {
                limits: limit_rows.iter().zip(&limit_scales).map(|(row, scale)| price(*row) / scale).collect(),
                leaving: leave_rows.iter().map(|row| price(*row)).collect(),
                room: room_rows.iter().zip(&self.pools).map(of_pool).collect(),
                commitments: self.commitments.at(&coverage.prices(&optimum.duals)),
            };
            self.complete(&mut prices);
            let found = self.weigh(&prices, |bin_type| optimum.columns[columns[bin_type]]);
            let is_tight = found.bound >= optimum.objective - optimum.objective.abs() * TUNING.relaxation.tolerance;
            best = best.filter(|best| best.bound > found.bound).or(Some(found));
            // By pool: the blend that it undercuts most, by what factor, and its row.
            let mut undercut: BTreeMap<usize, (f64, usize)> = BTreeMap::new();
            for (row, blend) in blends.iter().enumerate().filter(|_| !is_tight) {
                let offers = self.reach[blend.items[0]].difference(&poured[row]).map(|pool| {
                    (pool, prices.room[pool].iter().zip(&blend.size).map(|(price, size)| price * size).sum())
                });
                let offers: Vec<_> = offers.filter(|(_, cost)| *cost < optimum.duals[row] * (1.0 - 1e-7)).collect();
                for &(pool, cost) in offers.iter().filter(|_| round >= TUNING.relaxation.narrow_rounds) {
                    let (offer, most) = ((cost / optimum.duals[row], row), undercut.entry(pool).or_insert((1.0, row)));
                    *most = if offer < *most { offer } else { *most };
                }
                wanted.extend(cheapest(offers.into_iter()).map(|pool| (row, pool)));
            }
            wanted.extend(undercut.into_iter().map(|(pool, (_, row))| (row, pool)));
            wanted.sort_unstable();
            wanted.dedup();
            if wanted.is_empty() {
                break;
            }
        }
        best.map(|best| AggregateLp { bound: (best.bound + self.problem.base()).max(0.0), ..best })
    }

    /// A type's cost with what it takes of the limits, and less what commitments spare it.
    fn charged(&self, bin_type: &BinType, limit_prices: &[f64], commitments: &Commitments) -> f64 {
        let for_limits: f64 = bin_type.usage.iter().map(|(row, each)| limit_prices[*row] * each).sum();
        bin_type.cost + for_limits - commitments.discount(&self.problem.bin_types[bin_type.bin_type])
    }

    /// Makes the room of each type in endless supply worth exactly what the type is charged: more would make the bound
    /// unbounded, and less would waste it. A type that the LP has not priced borrows the others' proportions.
    fn complete(&self, prices: &mut Prices) {
        let mut usual = vec![1e-30; self.problem.dimensions];
        let types = self.pools.iter().map(|pool| &self.packing.types[pool.types[0]]);
        for room_prices in &prices.room {
            usual.iter_mut().zip(room_prices).for_each(|(usual, price)| *usual += price);
        }
        for (bin_type, room_prices) in types.zip(&mut prices.room).filter(|(bin_type, _)| bin_type.supply == u32::MAX) {
            if worth(room_prices, &bin_type.room) <= 0.0 {
                room_prices.clone_from(&usual);
            }
            let factor = self.charged(bin_type, &prices.limits, &prices.commitments).max(0.0)
                / worth(room_prices, &bin_type.room).max(1e-300);
            room_prices.iter_mut().for_each(|price| *price = (*price * factor).min(1e200));
        }
    }

    /// No pod is taken to be worth more than this, which keeps the LP feasible.
    fn ceiling(&self) -> f64 {
        TUNING.relaxation.ceiling * self.packing.types.iter().map(|bin_type| bin_type.cost).fold(1e-3, f64::max)
    }

    fn weigh(&self, prices: &Prices, share: impl Fn(usize) -> f64) -> AggregateLp {
        let packing = self.packing;
        let ceiling = self.ceiling();
        let values: Vec<f64> = (packing.items.iter().zip(&self.reach))
            .map(|(item, reach)| {
                let leaving =
                    self.may_leave.get(item.rank).filter(|pods| **pods > 0).map(|_| prices.leaving[item.rank]);
                reach
                    .ones()
                    .map(|pool| worth(&prices.room[pool], &item.piece.size))
                    .chain(leaving)
                    .fold(ceiling, f64::min)
            })
            .collect();

        let mut bound: f64 = packing.items.iter().zip(&values).map(|(item, value)| value * f64::from(item.count)).sum();
        bound -= packing.limits.iter().zip(&prices.limits).map(|(limit, price)| limit * price).sum::<f64>();
        bound -= self.may_leave.iter().zip(&prices.leaving).map(|(pods, price)| f64::from(*pods) * price).sum::<f64>();
        bound -= prices.commitments.most_credit(&prices.commitments.start());
        let mut keeping = BTreeMap::new();
        for (pool, room_prices) in self.pools.iter().zip(&prices.room) {
            for &index in pool.types.iter().filter(|index| packing.types[**index].supply < u32::MAX) {
                let bin_type = &packing.types[index];
                let kept: f64 = self.problem.bin_types[bin_type.bin_type]
                    .keeps
                    .iter()
                    .map(|(class, count)| values[*class] * f64::from(*count))
                    .sum();
                let surplus = kept + worth(room_prices, &bin_type.room);
                bound +=
                    (self.charged(bin_type, &prices.limits, &prices.commitments) - surplus).min(0.0) * most(bin_type);
                if !bin_type.is_new {
                    keeping.insert(bin_type.bin_type, (share(index), bin_type.cost - surplus));
                }
            }
        }
        let mut by_class = vec![0.0; self.problem.classes.len()];
        for (item, value) in packing.items.iter().zip(values) {
            let class = item.parts[0].0;
            by_class[class] += value * f64::from(item.count) / f64::from(self.problem.classes[class].count.max(1));
        }
        let supply_prices = prices.commitments.supplies.iter().map(|supply| supply.price).collect();
        AggregateLp { bound, values: by_class, keeping, supply_prices }
    }
}

/// Dual prices, none negative.
struct Prices {
    limits: Vec<f64>,
    /// By rank.
    leaving: Vec<f64>,
    /// By pool and dimension.
    room: Vec<Vec<f64>>,
    commitments: Commitments,
}

fn cheapest(offers: impl Iterator<Item = (usize, f64)>) -> impl Iterator<Item = usize> {
    let mut offers: Vec<_> = offers.collect();
    offers.sort_by(|a, b| a.1.total_cmp(&b.1));
    offers.into_iter().take(TUNING.relaxation.pools_added).map(|(pool, _)| pool)
}

/// Pods that may not share a node need a number of nodes, however small they are.
fn with_least_nodes(problem: &Problem, packing: &Packing) -> Packing {
    let needed = problem.node_rules.iter().filter_map(|rule| {
        let NodeTest::AtMost(cap @ 1..) = rule.test else { return None };
        let bound = rule.holders.iter().filter(|class| contains(&rule.members, **class));
        Some(bound.map(|class| problem.classes[*class].count).sum::<u32>().div_ceil(cap))
    });
    let mut packing = packing.clone();
    packing.types.iter_mut().for_each(|bin_type| bin_type.usage.push((packing.limits.len(), -1.0)));
    packing.limits.push(-f64::from(needed.max().unwrap_or(0)));
    packing
}

fn worth(prices: &[f64], amounts: &[i64]) -> f64 {
    prices.iter().zip(amounts).map(|(price, amount)| price * *amount as f64).sum()
}

fn most(bin_type: &BinType) -> f64 {
    if bin_type.supply == u32::MAX { INFINITY } else { bin_type.supply.into() }
}

/// Limits count bytes as well as nodes, so each row is divided by its largest coefficient.
pub fn limit_scales(packing: &Packing) -> Vec<f64> {
    let mut scales = vec![1e-9_f64; packing.limits.len()];
    packing
        .types
        .iter()
        .flat_map(|bin_type| &bin_type.usage)
        .for_each(|(row, each)| scales[*row] = scales[*row].max(each.abs()));
    scales.into_iter().map(|scale| if scale > 1e-9 { scale } else { 1.0 }).collect()
}
