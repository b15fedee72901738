//! Offerings as bin types. Those that nothing tells apart are merged, and those that another dominates are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::demands::{Dimensions, Free};
use super::rules::Rules;
use super::static_pools;
use super::takers::Admissions;
use super::{Meaning, SolveRequest, Stock, spot_pool};
use crate::api::Resources;
use crate::catalog::CapacityType;
use crate::problem::{BinType, COST_TOLERANCE, Load, NodeTest, Problem, RuleId, gcd};
use crate::snapshot::{OfferingId, Pool, PoolId, Snapshot, UsageType, Variety};

/// Offerings that differ only in ways that no pod of the batch can see, such as their zone.
#[derive(Clone, Debug)]
pub struct Purchase {
    pub offerings: Vec<OfferingId>,
    pub pool: PoolId,
    /// What the solve charges for it, before commitments.
    pub price: f64,
    pub usage_type: Option<Box<UsageType>>,
    /// By commitment that could pay for it: what it would take of that.
    pub rates: Box<[(usize, f64)]>,
    pub tier: usize,
    pub cell: usize,
    pub room: Vec<i64>,
    /// By filter.
    pub admits: Arc<FixedBitSet>,
    pub residents: Vec<(RuleId, u32)>,
    pub barred: Vec<RuleId>,
    /// What one takes of each of its pool's limits.
    pub usage: Vec<i64>,
    pub supply: Option<u32>,
    /// The instances that it shares with other purchases, by its place among the market's allotments.
    pub allotment: Option<usize>,
    /// A static pool launches this many of it, whatever the pods need.
    pub prepaid: u32,
}

/// Two for each heavier weight among the pools, and one more for an accelerator or metal type.
pub fn raw_tier(snapshot: &Snapshot, pool: PoolId, is_exotic: bool) -> usize {
    let heavier: BTreeSet<i64> =
        snapshot.pools.iter().map(Pool::weight).filter(|weight| *weight > snapshot.pools[pool].weight()).collect();
    2 * heavier.len() + usize::from(is_exotic)
}

pub fn usage_of(limit: &str, capacity: &Resources) -> i64 {
    if limit == "nodes" { 1 } else { capacity.get(limit) }
}

pub fn list(
    snapshot: &Snapshot,
    request: &SolveRequest,
    problem: &Problem,
    rules: &Rules,
    dimensions: &Dimensions,
    admitted: &[FixedBitSet],
) -> Vec<Purchase> {
    let (market, first) = (&snapshot.market, snapshot.nodes.len());
    let mut admits = Admissions::new(market.offerings.len(), admitted.len());
    for (filter, places) in admitted.iter().enumerate() {
        admits.add(filter, places.ones().filter_map(|place| place.checked_sub(first)));
    }
    let prepaid = static_pools::launches(snapshot, request);
    let tier_of = |pool| if request.ignores_weights { 0 } else { raw_tier(snapshot, pool, false) };
    let tiers: Vec<usize> = (0..snapshot.pools.len()).map(tier_of).collect();
    let (mut purchases, mut known) = (Vec::<Purchase>::new(), FxHashMap::default());
    let cpu_grain = problem.classes.iter().fold(0, |grain, class| gcd(class.piece.size[0], grain));
    for (id, offering) in market.offerings.iter().enumerate() {
        let admits = admits.of(id);
        let (pool, fitting) = (&snapshot.pools[offering.pool], &offering.fitting);
        let prepaid = prepaid.get(&id).copied().unwrap_or(0);
        if prepaid == 0 && (admits.is_clear() || pool.replicas().is_some() || !fitting.holds_daemons()) {
            continue;
        }
        let (cell, allotment) = (rules.cell_of[first + id], market.allotment_of(&offering.labels));
        let usage_type = request.pricing.usage_type(snapshot, offering);
        // Offerings come pool by pool, and with hundreds of pools this map would be much of the memory.
        if purchases.last().is_some_and(|last| last.pool != offering.pool) {
            known.clear();
        }
        let identity = (
            usage_type.as_ref().and_then(|usage| usage.zone.clone()),
            offering.pool,
            Arc::as_ptr(fitting),
            offering.capacity_type,
            offering.price.to_bits(),
            cell,
            Arc::as_ptr(admits),
            allotment,
            (prepaid > 0).then_some(id),
        );
        let ways = known.entry(identity).or_insert_with(|| {
            let company =
                rules.company(snapshot, &[], fitting.daemon_sets.iter().map(|set| snapshot.daemon_sets[*set].template));
            let size = &fitting.size;
            let free = Free {
                resources: &fitting.room,
                ebs_slots: Some(size.ebs_slots),
                attachments: &size.attachments,
                local_bytes: size.local_bytes,
                reported: &BTreeMap::new(),
            };
            let is_exotic =
                market.instance_type(offering).is_exotic() && offering.capacity_type != CapacityType::Reserved;
            let rates = market.commitments.iter().enumerate();
            let reserved = allotment.filter(|_| offering.capacity_type == CapacityType::Reserved);
            let whole = Purchase {
                rates: rates
                    .filter_map(|(at, commitment)| Some((at, commitment.rate(usage_type.as_ref()?)?)))
                    .collect(),
                usage_type: usage_type.map(Box::new),
                offerings: Vec::new(),
                pool: offering.pool,
                price: 0.0,
                tier: if prepaid > 0 { 0 } else { tiers[offering.pool] + usize::from(is_exotic) },
                cell,
                room: dimensions.room(&free),
                admits: admits.clone(),
                residents: company.residents,
                barred: company.barred,
                usage: pool.limits.iter().map(|(name, _)| usage_of(name, &size.capacity)).collect(),
                supply: (prepaid > 0).then_some(prepaid).or(reserved.map(|at| market.allotments[at].1)),
                allotment,
                prepaid,
            };
            let steps = if prepaid > 0 {
                vec![(None, 0.0)]
            } else {
                request.pricing.of_offering(snapshot, offering, cpu_grain)
            };
            let first = purchases.len();
            for (mut purchase, (most_cpu, price)) in std::iter::repeat_n(whole, steps.len()).zip(steps) {
                (purchase.room[0], purchase.price) = (most_cpu.unwrap_or(purchase.room[0]), price);
                purchases.push(purchase);
            }
            first..purchases.len()
        });
        purchases[ways.clone()].iter_mut().for_each(|purchase| purchase.offerings.push(id));
    }
    purchases
}

/// A purchase on its way to becoming a bin type.
#[derive(Clone)]
struct Candidate {
    purchase: usize,
    bin_type: BinType,
    admits: Arc<FixedBitSet>,
    /// By class.
    takers: FixedBitSet,
}

/// When nodes are replaced to save money, a class shuns the bin types that prudence keeps it from.
pub fn add_to(
    stock: &mut Stock,
    snapshot: &Snapshot,
    request: &SolveRequest,
    purchases: &mut [Purchase],
    standing: &[usize],
) {
    let problem = &stock.problem;
    // Room beyond all that the batch asks for is worth nothing, and would hide that a cheaper type does as well.
    let mut wanted = crate::problem::Piece { size: vec![0; problem.dimensions], roles: Vec::new() };
    problem.classes.iter().for_each(|class| {
        wanted.absorb(&crate::problem::Piece { size: class.piece.size.clone(), roles: Vec::new() }, class.count)
    });
    for rule in &problem.node_rules {
        if let NodeTest::Shared { dimension, amount } = rule.test {
            wanted.size[dimension] = wanted.size[dimension].saturating_add(amount);
        }
    }
    purchases
        .iter_mut()
        .flat_map(|purchase| purchase.room.iter_mut().zip(&wanted.size))
        .for_each(|(room, wanted)| *room = (*room).min(*wanted));

    let mut load = Load::new(problem.node_rules.len());
    let mut candidates: Vec<Candidate> = undominated(snapshot, request, purchases)
        .into_iter()
        .flat_map(|candidate| with_min_values(snapshot, request, purchases, candidate))
        .collect();
    for candidate in &mut candidates {
        let barred = &purchases[candidate.purchase].barred;
        candidate.takers.grow(problem.classes.len());
        candidate.takers.extend(stock.filters.takers(
            problem,
            candidate.admits.ones(),
            &mut load,
            &candidate.bin_type,
            barred,
        ));
    }
    let needed = needed(stock, snapshot, purchases, &candidates);
    let is_consolidating = request.standing.is_some();
    let candidates: Vec<_> = (candidates.into_iter().zip(needed))
        .filter(|(candidate, needed)| *needed || purchases[candidate.purchase].prepaid > 0)
        .map(|(candidate, _)| candidate)
        .collect();

    let mut best_tier = vec![usize::MAX; standing.len()];
    let mut has_choice = false;
    for candidate in candidates.iter().filter(|candidate| purchases[candidate.purchase].prepaid == 0) {
        for class in candidate.takers.ones() {
            has_choice |= best_tier[class] != usize::MAX && best_tier[class] != candidate.bin_type.tier;
            best_tier[class] = best_tier[class].min(candidate.bin_type.tier);
        }
    }
    let tiers: BTreeSet<usize> = candidates.iter().map(|candidate| candidate.bin_type.tier).collect();
    let bin_types = stock.meanings.len() + candidates.len();
    stock.problem.classes.iter_mut().for_each(|class| class.allowed.grow(bin_types));
    for mut candidate in candidates {
        let tier = candidate.bin_type.tier;
        candidate.bin_type.tier = if has_choice && !is_consolidating { tiers.range(..tier).count() } else { 0 };
        let bin_type = stock.add(candidate.bin_type, Meaning::New { purchase: candidate.purchase });
        for id in candidate.takers.ones() {
            let class = &mut stock.problem.classes[id];
            class.allowed.insert(bin_type);
            if is_consolidating && tier > best_tier[id].max(standing[id]) {
                class.shunned.grow_and_insert(bin_type);
            }
        }
    }
}

fn undominated(snapshot: &Snapshot, request: &SolveRequest, purchases: &[Purchase]) -> Vec<Candidate> {
    let first = |purchase: &Purchase| &snapshot.market.offerings[purchase.offerings[0]];
    let spot_supply = |purchase: &Purchase| {
        let cap = request.spot_cap.as_ref().filter(|_| first(purchase).is_spot())?;
        let offerings = purchase.offerings.iter().map(|id| &snapshot.market.offerings[*id]);
        let by_pool: BTreeMap<_, u32> =
            offerings.map(|offering| (spot_pool(offering), cap.supply(snapshot, offering))).collect();
        Some(by_pool.values().sum::<u32>())
    };
    let weight = |purchase: &Purchase| {
        request.spot_cap.as_ref().map_or(1, |cap| cap.running.weight(snapshot, first(purchase)).max(1))
    };
    let mut order: Vec<usize> = (0..purchases.len()).collect();
    order.sort_by_cached_key(|index| {
        let purchase = &purchases[*index];
        let merits = (
            purchase.admits.count_ones(..),
            &purchase.room,
            snapshot.market.instance_type(first(purchase)).generation(),
        );
        (purchase.price.to_bits(), purchase.tier, std::cmp::Reverse(merits))
    });
    let families = families(snapshot, purchases);

    let mut kept: BTreeMap<(PoolId, usize), Vec<Candidate>> = BTreeMap::new();
    for index in order {
        let purchase = &purchases[index];
        let rivals = kept.entry((purchase.pool, purchase.cell)).or_default();
        let better = rivals.iter().filter(|rival| {
            let other = &purchases[rival.purchase];
            other.is_had_like(purchase)
                && other.tier <= purchase.tier
                && other.is_covered_like(purchase)
                && other.room.iter().zip(&purchase.room).all(|(more, less)| more >= less)
                && other.usage.iter().zip(&purchase.usage).all(|(less, more)| less <= more)
                && purchase.admits.is_subset(&other.admits)
                && (&other.residents, &other.barred) == (&purchase.residents, &purchase.barred)
        });
        let enough =
            request.spot_cap.as_ref().map_or(1, |cap| u64::from(cap.wanted.div_ceil(weight(purchase))).max(1) * 2);
        let mut supplies = better.scan(0, |sum, rival| {
            *sum += u64::from(rival.bin_type.supply.unwrap_or(u32::MAX));
            Some(*sum)
        });
        let supply = purchase.supply.or(spot_supply(purchase));
        if supply != Some(0) && !supplies.any(|sum| sum >= enough) {
            let bin_type = BinType {
                price: purchase.price,
                cost: purchase.price,
                tier: purchase.tier,
                family: families[index],
                room: purchase.room.clone(),
                cell: purchase.cell,
                supply,
                residents: purchase.residents.clone(),
                ..BinType::default()
            };
            rivals.push(Candidate {
                purchase: index,
                bin_type,
                admits: purchase.admits.clone(),
                takers: FixedBitSet::new(),
            });
        }
    }
    kept.into_values().flatten().collect()
}

/// By purchase: when greedy packing tries it. Karpenter tries pools by weight, and the later name first. In EC2 it would
/// get spot for any large type, so in a pool of spot the types that the catalog has no spot price for come last.
fn families(snapshot: &Snapshot, purchases: &[Purchase]) -> Vec<usize> {
    let offerings = &snapshot.market.offerings;
    let spot: BTreeSet<_> =
        offerings.iter().filter(|one| one.is_spot()).map(|one| (one.pool, one.instance_type)).collect();
    let turn_of = |purchase: &Purchase| {
        let (id, pool) = (purchase.pool, &snapshot.pools[purchase.pool]);
        let is_priced = spot.contains(&(id, offerings[purchase.offerings[0]].instance_type));
        std::cmp::Reverse((pool.replicas().is_some(), pool.weight(), id, is_priced))
    };
    let mut turns: Vec<_> = purchases.iter().map(turn_of).collect();
    turns.sort_unstable();
    turns.dedup();
    purchases.iter().map(|purchase| turns.partition_point(|turn| *turn < turn_of(purchase))).collect()
}

/// Under `minValues`, a node may be loaded only so far that enough other types could take its place.
fn with_min_values(
    snapshot: &Snapshot,
    request: &SolveRequest,
    purchases: &[Purchase],
    candidate: Candidate,
) -> Vec<Candidate> {
    let own = &purchases[candidate.purchase];
    if snapshot.pools[own.pool].min_values.is_empty() || own.prepaid > 0 || request.relaxes_min_values {
        return vec![candidate];
    }
    let cover = |other: &Purchase| {
        other
            .room
            .iter()
            .zip(&own.room)
            .map(|(theirs, ours)| (*theirs as f64 + 1.0) / (*ours as f64 + 1.0))
            .fold(1.0, f64::min)
    };
    let mut others: Vec<&Purchase> =
        purchases.iter().filter(|other| other.pool == own.pool && other.stands_in_for(own)).collect();
    others.sort_by(|a, b| cover(b).total_cmp(&cover(a)));
    let room_for = |admits: &FixedBitSet| {
        let (mut variety, mut room) = (Variety::new(snapshot, own.pool), own.room.clone());
        for other in others.iter().filter(|other| admits.is_subset(&other.admits)) {
            if other
                .offerings
                .iter()
                .fold(false, |helped, id| variety.add(snapshot.market.offerings[*id].instance_type) | helped)
            {
                room.iter_mut().zip(&other.room).for_each(|(room, theirs)| *room = (*room).min(*theirs));
            }
        }
        variety.shortfall().is_none().then_some(room)
    };
    let narrowed = |admits: Arc<FixedBitSet>| {
        Some(Candidate {
            bin_type: BinType { room: room_for(&admits)?, ..candidate.bin_type.clone() },
            admits,
            ..candidate.clone()
        })
    };
    let whole = narrowed(own.admits.clone());
    if whole.as_ref().is_some_and(|whole| whole.bin_type.room == own.room) {
        return vec![candidate];
    }
    let singly = own.admits.ones().filter(|_| own.admits.count_ones(..) > 1).filter_map(|filter| {
        let mut admits = FixedBitSet::with_capacity(own.admits.len());
        admits.insert(filter);
        narrowed(admits.into())
            .filter(|single| whole.as_ref().is_none_or(|whole| whole.bin_type.room != single.bin_type.room))
    });
    let mut ways: Vec<Candidate> = singly.collect();
    ways.extend(whole);
    ways.push(Candidate { bin_type: BinType { bound_only: true, ..candidate.bin_type }, ..candidate });
    ways
}

impl Purchase {
    pub fn is_plentiful(&self) -> bool {
        self.supply.is_none() && self.allotment.is_none()
    }

    /// Whether one of these can be had whenever one of the other can.
    pub fn is_had_like(&self, other: &Self) -> bool {
        self.supply.is_none() && self.allotment.is_none_or(|own| Some(own) == other.allotment)
    }

    /// Whether every commitment that could pay for the other leaves no more to pay for this one, and lasts as long.
    fn is_covered_like(&self, other: &Self) -> bool {
        let uncovered =
            |purchase: &Self| purchase.price - purchase.usage_type.as_ref().map_or(0.0, |usage| usage.price);
        let lasts = |(id, rate): &(usize, f64)| self.rates.iter().any(|(own, less)| own == id && less <= rate);
        other.rates.is_empty()
            || (uncovered(self) <= uncovered(other) + COST_TOLERANCE && other.rates.iter().all(lasts))
    }

    /// Whether every commitment that could pay for the other could pay for this one.
    pub fn keeps_cover_of(&self, other: &Self) -> bool {
        other.rates.iter().all(|(id, _)| self.rates.iter().any(|(own, _)| own == id))
    }

    /// Whether every rule between pods sees a node of this purchase as it sees one of the other.
    pub fn stands_in_for(&self, other: &Self) -> bool {
        self.cell == other.cell && self.has_company_of(other)
    }

    /// The same, for the rules within one node.
    pub fn has_company_of(&self, other: &Self) -> bool {
        (&self.residents, &self.barred) == (&other.residents, &other.barred)
    }
}

/// By candidate: whether some class may have nothing better. The rest could only carry pods that have.
fn needed(stock: &Stock, snapshot: &Snapshot, purchases: &[Purchase], candidates: &[Candidate]) -> Vec<bool> {
    let classes = &stock.problem.classes;
    let mut needed = vec![false; candidates.len()];
    let mut order: Vec<usize> = (0..candidates.len()).collect();
    order.sort_by_key(|index| candidates[*index].bin_type.tier);
    let has_partners: Vec<bool> = (classes.iter())
        .map(|class| class.piece.roles.iter().any(|role| matches!(role.test, NodeTest::Near { .. })))
        .collect();
    let unserved = || vec![(usize::MAX, Vec::new()); classes.len()];
    let mut served_anywhere = unserved();
    // By cell and class: the tier from which it is sure of a place, and the pools in which an ordinary type takes it.
    let mut served: BTreeMap<usize, Vec<(usize, Vec<PoolId>)>> = BTreeMap::new();
    for index in order {
        let Candidate { bin_type, purchase, takers, .. } = &candidates[index];
        let (purchase, is_exotic) = (&purchases[*purchase], bin_type.tier % 2 == 1);
        let is_sure =
            !bin_type.bound_only && purchase.is_plentiful() && snapshot.pools[purchase.pool].limits.is_empty();
        let served_here = served.entry(bin_type.cell).or_insert_with(unserved);
        for class in takers.ones() {
            let is_free = classes[class].domain_rules.is_empty();
            let (sure_from, ordinary) = if is_free { &mut served_anywhere[class] } else { &mut served_here[class] };
            needed[index] |= has_partners[class]
                || (bin_type.tier <= *sure_from && !(is_exotic && ordinary.contains(&purchase.pool)));
            if is_sure {
                *sure_from = bin_type.tier.min(*sure_from);
            }
            if !is_exotic && !bin_type.bound_only && purchase.is_plentiful() && !ordinary.contains(&purchase.pool) {
                ordinary.push(purchase.pool);
            }
        }
    }
    needed
}
