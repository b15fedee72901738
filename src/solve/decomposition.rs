//! Solutions that are built in parts: where the whole is too large to pack at once, or more is asked than limits allow.
//!
//! Pods first take the spare room of existing nodes, by best fit. Each part of the rest is then solved as a problem of
//! its own. The parts' bounds are of no use, since they hold only beside what was placed before.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng};

use super::Rng;
use super::local::{Buying, Inserter, Node, Part};
use super::search::{Scope, Search, Settings, solve_within};
use super::tuning::TUNING;
use super::work_budget::WorkBudget;
use crate::problem::{BinType, BinTypeId, ClassId, DomainTest, NodeTest, Problem, Solution, contains, union};

/// Whether packing cannot take it on whole.
pub fn is_large(problem: &Problem) -> bool {
    has_many_nodes(problem) || has_many_pools(problem)
}

/// Whether packing would take too long over the problem's existing nodes.
fn has_many_nodes(problem: &Problem) -> bool {
    let existing: usize = problem.existing_nodes.iter().map(|node| node.bin_types.len()).sum();
    existing * problem.classes.len() > TUNING.parts.most_pairs
}

/// Whether it would over the bin types of its many NodePools.
pub fn has_many_pools(problem: &Problem) -> bool {
    let new = || problem.bin_types.iter().filter(|bin_type| bin_type.is_new());
    new().count() > TUNING.parts.most_new_types
        && new().map(|bin_type| bin_type.family).collect::<BTreeSet<_>>().len() > TUNING.parts.most_families
}

impl<'a> Search<'a> {
    pub fn inserter(&mut self, solution: &Solution) -> Inserter<'a> {
        Inserter::new(self.problem, solution, Rng::seed_from_u64(self.rng.random()))
    }

    /// Places all pods that these bin types do not keep, as far as it can. The result may be infeasible.
    pub fn build_in_parts(&mut self, kept: &[BinTypeId], work: &mut WorkBudget<'_>) -> Solution {
        let (problem, mut inserter) = (self.problem, self.inserter(&Solution::idle(kept)));
        // Where one of these goes decides where others can, so they are solved for together, on all nodes.
        let attached = attached(&inserter);
        if !attached.is_empty() {
            work.share(work.left() / 2, |work| self.solve_for(&mut inserter, &attached, |_| true, work));
        }
        fill_existing_nodes(&mut inserter, work);
        let wanting = inserter.nodes.wanting();
        if !has_many_pools(problem) {
            self.solve_for(&mut inserter, &wanting, BinType::is_new, work);
            return inserter.nodes.solution();
        }
        let groups = by_first_choice(problem, &wanting);
        let mut pods_left: i64 = wanting.iter().map(|class| inserter.nodes.left(*class)).sum();
        for Group { classes, families, tier } in &groups {
            let pods: i64 = classes.iter().map(|class| inserter.nodes.left(*class)).sum();
            let steps = work.left().max(0) as f64 * TUNING.parts.share_for_pools * pods as f64 / pods_left as f64;
            let is_offered = |bin_type: &BinType| {
                bin_type.is_new() && (bin_type.tier > *tier || families.contains(&bin_type.family))
            };
            work.share(steps as i64, |work| self.solve_for(&mut inserter, classes, is_offered, work));
            pods_left -= pods;
        }
        // Each part has overflowed on to nodes of its own, which the parts can share.
        let first_choices: BTreeSet<usize> = groups.iter().flat_map(|group| group.families.iter().copied()).collect();
        let apart = inserter.nodes.solution();
        self.offer(apart.clone());
        self.repack_bought(&apart, |bin_type| !first_choices.contains(&bin_type.family), work)
    }

    /// Buys the nodes of these bin types afresh, for their pods and those that have no place.
    pub fn repack_bought(
        &mut self,
        solution: &Solution,
        is_meant: impl Fn(&BinType) -> bool,
        work: &mut WorkBudget<'_>,
    ) -> Solution {
        let (problem, mut inserter) = (self.problem, self.inserter(solution));
        for slot in inserter.nodes.slots() {
            let bin_type = inserter.nodes[slot].bin_type.map(|bin_type| &problem.bin_types[bin_type]);
            if bin_type.is_some_and(|bin_type| bin_type.is_new() && is_meant(bin_type)) {
                inserter.nodes.set(slot, Node::default());
            }
        }
        let wanting = inserter.nodes.wanting();
        self.solve_for(&mut inserter, &wanting, |bin_type| bin_type.is_new() && is_meant(bin_type), work);
        inserter.nodes.solution()
    }

    /// Packing that runs into a limit drops pods at random, and their spreads then lose more. So the pods that a share
    /// of the limits has room for are chosen first, by rank and then by what they take of the limits.
    pub fn ration(&mut self, kept: &[BinTypeId], work: &mut WorkBudget<'_>) {
        if self.scope == Scope::Rationed || self.problem.rows.is_empty() {
            return;
        }
        let steps = work.left() / TUNING.parts.rations.len() as i64;
        let mut earlier = Vec::new();
        for share in TUNING.parts.rations {
            let mut inserter = self.inserter(&Solution::idle(kept));
            fill_existing_nodes(&mut inserter, work);
            let demand = admitted(&mut inserter, share);
            if demand.is_empty() || demand == earlier || work.is_late() {
                continue;
            }
            let mut part = Part::new(&mut inserter.nodes, &demand, BinType::is_new);
            charge_for_limits(&mut part.problem);
            let places_all = work.share(steps, |work| self.solve_part(&mut inserter, &part, Scope::Rationed, work));
            self.offer_with_more(inserter.nodes.solution());
            if places_all {
                break;
            }
            earlier = demand;
        }
    }

    fn solve_for(
        &mut self,
        inserter: &mut Inserter<'_>,
        classes: &[ClassId],
        is_offered: impl Fn(&BinType) -> bool,
        work: &mut WorkBudget<'_>,
    ) {
        let demand: Vec<_> = classes.iter().map(|class| (*class, inserter.nodes.left(*class) as u32)).collect();
        let part = Part::new(&mut inserter.nodes, &demand, is_offered);
        self.solve_part(inserter, &part, Scope::Part, work);
    }

    /// Returns whether all of its pods found a place.
    fn solve_part(
        &mut self,
        inserter: &mut Inserter<'_>,
        part: &Part,
        scope: Scope,
        work: &mut WorkBudget<'_>,
    ) -> bool {
        let settings = Settings {
            gap: self.settings.gap.max(TUNING.parts.least_gap),
            seed: self.rng.random(),
            will_relax: false,
            is_unhurried: false,
        };
        let solved = solve_within(&part.problem, settings, scope, self.clock, work);
        part.bins(&solved.solution).for_each(|bin| inserter.nodes.add(&bin));
        inserter.nodes.commit();
        solved.score.places_everything()
    }
}

/// The classes without a place that have an affinity, or that are the partners of one.
fn attached(inserter: &Inserter<'_>) -> Vec<ClassId> {
    let problem = inserter.nodes.problem;
    let on_nodes = problem.node_rules.iter().filter(|rule| matches!(rule.test, NodeTest::Near { .. }));
    let in_domains = problem.domain_rules.iter().filter(|rule| matches!(rule.test, DomainTest::Near { .. }));
    let rules = on_nodes
        .map(|rule| (&rule.holders, &rule.members))
        .chain(in_domains.map(|rule| (&rule.holders, &rule.members)));
    let is_wanting = |class: &ClassId| inserter.nodes.left(*class) > 0;
    let classes = rules
        .filter(|(holders, _)| holders.iter().any(is_wanting))
        .flat_map(|(holders, members)| union(holders, members));
    classes.filter(is_wanting).collect::<BTreeSet<_>>().into_iter().collect()
}

/// By best fit, the largest first. It would part pods that are attached, so it passes those over.
fn fill_existing_nodes(inserter: &mut Inserter<'_>, work: &mut WorkBudget<'_>) {
    let (mut wanting, attached) = (inserter.nodes.wanting(), attached(inserter));
    wanting.retain(|class| !contains(&attached, *class));
    inserter.sort(&mut wanting, |bulk, _| -bulk);
    inserter.insert_all(wanting, Buying::Never, work);
    inserter.nodes.commit();
}

/// Makes the nodes that hold the most for what they take of the limits the cheapest.
fn charge_for_limits(problem: &mut Problem) {
    let mut charges = vec![0.0; problem.bin_types.len()];
    for row in &problem.rows {
        let price: f64 = row.terms.iter().map(|(bin_type, _)| problem.bin_types[*bin_type].price).sum();
        let rate = TUNING.parts.scarcity_markup * price / row.terms.iter().map(|(_, each)| each).sum::<f64>();
        row.terms.iter().for_each(|(bin_type, each)| charges[*bin_type] += rate * each);
    }
    for (bin_type, charge) in problem.bin_types.iter_mut().zip(charges) {
        (bin_type.price, bin_type.cost) = (bin_type.price + charge, bin_type.cost + charge);
    }
}

/// What one pod of a class takes of the limits, on the bin type where that is least.
pub struct Need {
    pub class: ClassId,
    bin_type: BinTypeId,
    /// Of one node.
    part: f64,
    /// Of the rows' headroom, added up.
    scarcity: f64,
}

/// The classes without a place for which a node can be bought, by rank and then the least needy first.
pub fn by_need(inserter: &mut Inserter<'_>) -> Vec<Need> {
    let problem = inserter.nodes.problem;
    let mut needs = Vec::new();
    for class in inserter.nodes.wanting() {
        let (purchases, nodes) = (inserter.purchases(class), &inserter.nodes);
        let ways = purchases.iter().filter(|bin_type| nodes.may_buy(**bin_type, None)).map(|&bin_type| {
            let part = problem.classes[class].piece.share_of(&problem.bin_types[bin_type].room);
            let scarcity = nodes.terms[bin_type].iter().map(|(row, each)| part * each / nodes.headroom(*row)).sum();
            Need { class, bin_type, part, scarcity }
        });
        needs.extend(ways.min_by(|a, b| a.scarcity.total_cmp(&b.scarcity)));
    }
    let (rank, bulk) = (|need: &Need| problem.classes[need.class].rank, |need: &Need| inserter.bulk(need.class));
    needs.sort_by(|a, b| {
        rank(a).cmp(&rank(b)).then(a.scarcity.total_cmp(&b.scarcity)).then(bulk(a).total_cmp(&bulk(b)))
    });
    needs
}

/// The pods that `share` of each row's headroom would have room for, if nodes could be divided.
fn admitted(inserter: &mut Inserter<'_>, share: f64) -> Vec<(ClassId, u32)> {
    let problem = inserter.nodes.problem;
    let mut headroom: Vec<f64> = (0..problem.rows.len()).map(|row| share * inserter.nodes.headroom(row)).collect();
    let mut demand = Vec::new();
    for Need { class, part, bin_type, .. } in by_need(inserter) {
        let terms = inserter.nodes.terms[bin_type].iter();
        let fitting =
            terms.clone().filter(|_| problem.classes[class].rank > 0).map(|(row, each)| headroom[*row] / (part * each));
        let count = fitting.fold(inserter.nodes.left(class) as f64, f64::min) as u32;
        terms.for_each(|(row, each)| headroom[*row] -= f64::from(count) * part * each);
        demand.extend((count > 0).then_some((class, count)));
    }
    demand.sort_unstable();
    demand
}

/// Classes that have a first choice of NodePool or a rule in common.
#[derive(Default)]
struct Group {
    classes: Vec<ClassId>,
    families: BTreeSet<usize>,
    /// The best that any of them can have.
    tier: usize,
}

fn by_first_choice(problem: &Problem, wanting: &[ClassId]) -> Vec<Group> {
    let best_of = |class: &ClassId| {
        let allowed = problem.classes[*class].allowed.ones().filter(|bin_type| problem.permits(*class, *bin_type));
        let new = allowed.map(|bin_type| &problem.bin_types[bin_type]).filter(|bin_type| bin_type.is_new());
        let tier = new.clone().map(|bin_type| bin_type.tier).min()?;
        let families = new.filter(|bin_type| bin_type.tier == tier).map(|bin_type| bin_type.family);
        Some((*class, tier, families.collect::<BTreeSet<_>>()))
    };
    let choices: Vec<_> = wanting.iter().filter_map(best_of).collect();
    let mut takers: BTreeMap<usize, Vec<ClassId>> = BTreeMap::new();
    choices.iter().for_each(|(class, _, families)| {
        families.iter().for_each(|family| takers.entry(*family).or_default().push(*class))
    });
    // Of equally good pools, the one that most others can use has the most nodes to share.
    let first_choice =
        |families: &BTreeSet<usize>| families.iter().copied().max_by_key(|family| takers[family].len()).unwrap_or(0);
    let mut by_family: BTreeMap<usize, Vec<ClassId>> = BTreeMap::new();
    choices.iter().for_each(|(class, _, families)| by_family.entry(first_choice(families)).or_default().push(*class));

    let of_nodes = problem.node_rules.iter().map(|rule| union(&rule.holders, &rule.members));
    let of_domains = problem.domain_rules.iter().map(|rule| union(&rule.holders, &rule.members));
    let mut sets = disjoint::DisjointSet::with_len(problem.classes.len());
    for mut together in of_nodes.chain(of_domains).chain(by_family.into_values()) {
        together.retain(|class| contains(wanting, *class));
        together.windows(2).for_each(|pair| _ = sets.join(pair[0], pair[1]));
    }
    let mut groups: BTreeMap<ClassId, Group> = BTreeMap::new();
    for (class, tier, families) in &choices {
        let group = groups.entry(sets.root_of(*class)).or_insert(Group { tier: *tier, ..Group::default() });
        group.classes.push(*class);
        group.families.insert(first_choice(families));
        group.tier = group.tier.min(*tier);
    }
    groups.into_values().collect()
}
