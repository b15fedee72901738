//! States a batch of a snapshot as a problem in integers.

mod demands;
mod existing;
mod places;
mod pricing;
mod purchases;
mod rows;
mod rules;
mod spot;
mod static_pools;
mod takers;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::api::names;
use crate::problem::{BinType, BinTypeId, Class, ClassId, Piece, Problem};
use crate::snapshot::{AllowedDisruptions, NodeId, PodId, Reason, Snapshot, WorkloadId};
use demands::{Demand, Dimensions};
pub use demands::{NO_PREFERENCES, active_preferences};
use places::Places;
pub use pricing::Pricing;
pub use purchases::{Purchase, raw_tier, usage_of};
pub use rows::held_by;
use rules::Rules;
pub use spot::{SpotCap, SpotFleet, spot_pool};
use takers::Filters;

/// What one solve may and must do.
#[derive(Clone, Debug, Default)]
pub struct SolveRequest {
    /// Pods that need a place: pending ones, and those of nodes that are gone.
    pub wanting: Vec<PodId>,
    /// Whether every one of them must get it.
    pub all_or_nothing: bool,
    /// Pods whose place is settled, and that count as being there.
    pub nominated: Vec<(PodId, NodeId)>,
    /// Nodes that are removed whatever the solve finds.
    pub gone: BTreeMap<NodeId, Reason>,
    pub choices: BTreeMap<NodeId, Choices>,
    /// By pod: how many of its preferences are given up.
    pub relaxed: Vec<u8>,
    /// By pod: how many of its required node affinity terms are tried beyond the first that can be met.
    pub further_terms: BTreeMap<PodId, usize>,
    /// Under the policy `BestEffort`, once `minValues` has kept a pod out.
    pub relaxes_min_values: bool,
    /// By pod, when nodes are removed to save money: the tier that it would be in otherwise.
    pub standing: Option<Vec<usize>>,
    pub allowed_disruptions: Vec<AllowedDisruptions>,
    pub pricing: Pricing,
    pub replica_caps: BTreeMap<WorkloadId, ReplicaCaps>,
    /// Nodes that a later step is to remove, and that take no pod meanwhile.
    pub doomed: BTreeSet<NodeId>,
    /// No pod is added to a running burstable node beyond the cpu that it earns.
    pub keeps_baselines: bool,
    /// Nodes may be removed to save money, and no pod is waiting for a launch.
    pub is_unhurried: bool,
    pub spot_cap: Option<SpotCap>,
    /// When savings are not wanted: what the new nodes cost without any repair. Repairs that add nothing to it are equal.
    pub unrepaired_cost: Option<f64>,
    /// To see what the NodePools' weights cost.
    pub ignores_weights: bool,
}

/// No replica is added where its workload would then have more than this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplicaCaps {
    pub on_a_node: u32,
    pub in_a_zone: Option<u32>,
}

/// What may be done with an existing node besides leaving it alone.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub removal: Option<Reason>,
    /// DaemonSet pods that lack room as it is.
    pub unplaced_daemons: u32,
    pub eviction_sets: Vec<EvictionSet>,
}

/// Evictions that make room for DaemonSet pods.
#[derive(Clone, Debug)]
pub struct EvictionSet {
    pub evicted: Vec<PodId>,
    pub unplaced_daemons: u32,
    /// It stands for sets of evictions that were too many to list.
    pub bound_only: bool,
}

/// What a bin type stands for.
#[derive(Clone, Debug)]
pub enum Meaning {
    Existing { node: NodeId, evicted: Vec<PodId> },
    New { purchase: usize },
}

pub struct Formulation {
    pub problem: Problem,
    /// By class, sorted.
    pub members: Vec<Vec<PodId>>,
    /// By bin type.
    pub meanings: Vec<Meaning>,
    /// All that can be bought, also what another purchase dominates, in the order of the pools.
    pub purchases: Vec<Purchase>,
    /// Some rule between domains concerns DaemonSet pods, so where any node lies matters to it.
    pub counts_daemons_by_domain: bool,
    /// By class: its place in each purchase's `admits`.
    filters: Vec<usize>,
}

impl Formulation {
    pub fn new(snapshot: &Snapshot, request: &SolveRequest) -> Self {
        let mut places = Places::new(snapshot);
        let mut demands = demands::group(snapshot, request, &mut places);
        let dimensions = Dimensions::of(snapshot, &demands);
        let rules = Rules::new(snapshot, request, &mut demands, &mut places, &dimensions);
        let Classes { mut problem, members, filters, admitted, class_of, standing } =
            Classes::merge(snapshot, demands, &rules, &dimensions);
        rules.state(&mut problem, &class_of);

        let mut class_of_pod = FxHashMap::default();
        members.iter().enumerate().for_each(|(class, pods)| class_of_pod.extend(pods.iter().map(|pod| (*pod, class))));
        let mut stock = Stock { problem, meanings: Vec::new(), filters: Filters::new(filters, admitted.len()) };
        existing::Existing { snapshot, request, rules: &rules, dimensions: &dimensions, class_of_pod }
            .add_to(&mut stock, &admitted);
        let mut purchases = purchases::list(snapshot, request, &stock.problem, &rules, &dimensions, &admitted);
        purchases::add_to(&mut stock, snapshot, request, &mut purchases, &standing);

        let Stock { mut problem, meanings, filters } = stock;
        problem.rows = rows::all(snapshot, request, &problem, &meanings, &purchases);
        pricing::state_commitments(snapshot, request, &mut problem, &meanings, &purchases);
        problem.cost_floor = request.unrepaired_cost.map_or(0.0, |cost| cost + problem.idle_score().cost);
        let counts_daemons_by_domain = counts_daemons_by_domain(snapshot);
        Self { problem, members, meanings, purchases, counts_daemons_by_domain, filters: filters.of_class }
    }

    /// Whether the purchase could take this load as well as the bin type that was solved for.
    pub fn could_hold(&self, purchase: &Purchase, pods: &[(ClassId, u32)], total: &Piece) -> bool {
        if !total.size.iter().zip(&purchase.room).all(|(size, room)| size <= room) {
            return false;
        }
        let mut load =
            crate::problem::Load::new(if total.roles.is_empty() { 0 } else { self.problem.node_rules.len() });
        load.reset(&purchase.room, if total.roles.is_empty() { &[] } else { &purchase.residents });
        pods.iter().all(|(class, _)| purchase.admits[self.filters[*class]]) && (pods.is_empty() || load.fits(total))
    }
}

fn counts_daemons_by_domain(snapshot: &Snapshot) -> bool {
    let daemons = || snapshot.daemon_sets.iter().map(|set| set.template);
    snapshot.templates.all().iter().enumerate().any(|(id, template)| {
        let terms = template.affinity.iter().chain(&template.anti_affinity).map(|term| (&term.key, &term.query));
        let rules = terms.chain(template.spread.iter().map(|rule| (&rule.key, &rule.query)));
        let mut by_domain = rules.filter(|(key, _)| **key != names::HOSTNAME);
        by_domain.any(|(_, query)| daemons().any(|daemon| daemon == id || snapshot.templates.matches(query, daemon)))
    })
}

/// A problem as its bin types are added.
struct Stock {
    problem: Problem,
    meanings: Vec<Meaning>,
    filters: Filters,
}

impl Stock {
    fn add(&mut self, bin_type: BinType, meaning: Meaning) -> BinTypeId {
        self.problem.bin_types.push(bin_type);
        self.meanings.push(meaning);
        self.meanings.len() - 1
    }
}

/// Demands that nothing in the problem tells apart, merged.
struct Classes {
    problem: Problem,
    members: Vec<Vec<PodId>>,
    /// By class: its place in `admitted`.
    filters: Vec<usize>,
    /// The distinct sets of places that pods may use.
    admitted: Vec<FixedBitSet>,
    /// By demand.
    class_of: Vec<ClassId>,
    standing: Vec<usize>,
}

impl Classes {
    fn merge(snapshot: &Snapshot, demands: Vec<Demand>, rules: &Rules, dimensions: &Dimensions) -> Self {
        let mut urgencies: Vec<_> = demands.iter().filter_map(|demand| demand.urgency).collect();
        urgencies.sort_unstable_by(|a, b| b.cmp(a));
        urgencies.dedup();
        let problem = Problem { dimensions: dimensions.len(), ..Problem::default() };
        let mut merged = Self {
            problem,
            members: Vec::new(),
            filters: Vec::new(),
            admitted: Vec::new(),
            class_of: Vec::new(),
            standing: Vec::new(),
        };
        let (mut known_filters, mut known_classes) = (FxHashMap::default(), FxHashMap::default());
        for (demand, roles) in demands.iter().zip(rules.roles_by_demand(demands.len())) {
            let filter = *known_filters.entry(&*demand.admitted).or_insert_with(|| {
                merged.admitted.push(FixedBitSet::clone(&demand.admitted));
                merged.admitted.len() - 1
            });
            let rank = demand.urgency.map_or(0, |urgency| 1 + urgencies.partition_point(|other| *other > urgency));
            let identity = (dimensions.size_of(snapshot, demand), filter, rank, demand.standing, roles);
            let class = *known_classes.entry(identity).or_insert_with_key(|(size, ..)| {
                merged.problem.classes.push(Class {
                    piece: Piece { size: size.clone(), roles: Vec::new() },
                    rank,
                    ..Class::default()
                });
                merged.members.push(Vec::new());
                merged.filters.push(filter);
                merged.standing.push(demand.standing);
                merged.members.len() - 1
            });
            merged.problem.classes[class].count += demand.pods.len() as u32;
            merged.members[class].extend(&demand.pods);
            merged.class_of.push(class);
        }
        merged.members.iter_mut().for_each(|pods| pods.sort_unstable());
        merged
    }
}
