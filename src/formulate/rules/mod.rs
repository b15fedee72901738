//! Turns rules between pods into the problem's counting rules, given the pods that stay where they are.

mod drafts;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::SolveRequest;
use super::demands::{Demand, Dimensions};
use super::places::Places;
use crate::api::Text;
use crate::problem::{ClassId, DomainRule, DomainTest, NodeRule, NodeTest, Problem, RuleId};
use crate::snapshot::{NodeId, PodId, Snapshot, TemplateId, WorkloadId};
use drafts::{Counted, DemandId, Draft, Drafter, Scope, Test};

pub struct Rules {
    on_nodes: Vec<Draft>,
    on_domains: Vec<Across>,
    index: Index,
    views: Vec<View>,
    /// By place.
    pub cell_of: Vec<usize>,
    /// By cell: a place in it.
    samples: Vec<usize>,
}

struct Across {
    draft: Draft,
    view: usize,
    start: Vec<u32>,
}

/// A division of the places into domains.
struct View {
    /// By place.
    domain_of: Vec<Option<usize>>,
    names: BTreeMap<Text, usize>,
}

/// Which of some drafts count a pod, or are guarded by it.
#[derive(Default)]
struct Index {
    counting: FxHashMap<TemplateId, Vec<usize>>,
    guarded: FxHashMap<TemplateId, Vec<usize>>,
    by_claim: FxHashMap<Text, Vec<usize>>,
    by_workload: FxHashMap<WorkloadId, Vec<usize>>,
}

/// What the pods on a node mean for newcomers.
#[derive(Default)]
pub struct Company {
    pub residents: Vec<(RuleId, u32)>,
    /// Node rules whose members are kept off.
    pub barred: Vec<RuleId>,
}

impl Index {
    fn of(drafts: &[Draft]) -> Self {
        let mut index = Self::default();
        for (id, draft) in drafts.iter().enumerate() {
            match &draft.counted {
                Counted::Templates(templates) => {
                    templates.iter().for_each(|template| index.counting.entry(*template).or_default().push(id))
                }
                Counted::UsersOf(claim) => index.by_claim.entry(claim.clone()).or_default().push(id),
                Counted::ReplicasOf(workload) => index.by_workload.entry(*workload).or_default().push(id),
            }
            draft.guards.iter().for_each(|template| index.guarded.entry(*template).or_default().push(id));
        }
        index
    }

    fn counting(&self, template: TemplateId) -> impl Iterator<Item = usize> {
        self.counting.get(&template).into_iter().flatten().copied()
    }

    fn guarded(&self, template: TemplateId) -> impl Iterator<Item = usize> {
        self.guarded.get(&template).into_iter().flatten().copied()
    }

    fn counting_pod(&self, snapshot: &Snapshot, pod: PodId) -> impl Iterator<Item = usize> {
        let pod = &snapshot.pods[pod];
        let by_claim = pod.volumes.iter().filter_map(|volume| self.by_claim.get(&volume.claim));
        let by_workload = pod.replica_of.and_then(|workload| self.by_workload.get(&workload));
        self.counting(pod.template).chain(by_claim.chain(by_workload).flatten().copied())
    }
}

/// Where the pods that no solve moves stand, for one draft.
#[derive(Default)]
struct Fixed {
    members: Vec<NodeId>,
    guards: Vec<NodeId>,
    has_terminating: bool,
}

impl Rules {
    /// Rules that only pods which stay can decide are not kept: they narrow the demands' places instead.
    pub fn new(
        snapshot: &Snapshot,
        request: &SolveRequest,
        demands: &mut [Demand],
        places: &mut Places<'_>,
        dimensions: &Dimensions,
    ) -> Self {
        let mut drafts = Drafter { snapshot, request, demands, places, dimensions }.drafts();
        let fixed = fixed_pods(snapshot, request, demands, &drafts);
        let daemons: BTreeSet<TemplateId> = snapshot.daemon_sets.iter().map(|set| set.template).collect();
        for (draft, fixed) in drafts.iter_mut().zip(&fixed) {
            let is_daemon_partner = matches!(&draft.counted, Counted::Templates(all) if all.iter().any(|template| daemons.contains(template)));
            if let Test::Near { may_seed } = &mut draft.test {
                *may_seed &= fixed.members.is_empty() && !fixed.has_terminating && !is_daemon_partner;
            }
        }
        let mut rules = Self {
            on_nodes: Vec::new(),
            on_domains: Vec::new(),
            index: Index::default(),
            views: Vec::new(),
            cell_of: Vec::new(),
            samples: Vec::new(),
        };
        let mut views = BTreeMap::new();
        for (draft, fixed) in drafts.into_iter().zip(fixed) {
            if draft.scope == Scope::Node {
                rules.on_nodes.push(draft);
                continue;
            }
            let scope = placement_scope(snapshot, demands, &draft);
            let view = *views.entry(scope).or_insert_with_key(|scope| {
                rules.views.push(View::new(places, scope));
                rules.views.len() - 1
            });
            rules.on_domains.extend(
                settle(snapshot, demands, draft, &fixed, &rules.views[view]).map(|(draft, start)| Across {
                    draft,
                    view,
                    start,
                }),
            );
        }
        rules.index = Index::of(&rules.on_nodes);
        rules.divide_into_cells(places.len());
        rules
    }

    fn divide_into_cells(&mut self, places: usize) {
        let used: BTreeSet<usize> = self.on_domains.iter().map(|rule| rule.view).collect();
        let mut cells: FxHashMap<Vec<Option<usize>>, usize> = FxHashMap::default();
        for place in 0..places {
            let cell = *cells
                .entry(used.iter().map(|view| self.views[*view].domain_of[place]).collect())
                .or_insert_with(|| {
                    self.samples.push(place);
                    self.samples.len() - 1
                });
            self.cell_of.push(cell);
        }
    }

    /// By demand: the parts that it plays, which are equal for demands that no rule tells apart.
    pub fn roles_by_demand(&self, demands: usize) -> Vec<Vec<(usize, u8)>> {
        let mut roles = vec![Vec::new(); demands];
        for (id, draft) in self.on_nodes.iter().chain(self.on_domains.iter().map(|rule| &rule.draft)).enumerate() {
            let early = if let Test::Spread { early, .. } = &draft.test { &early[..] } else { &[] };
            for (part, cast) in (0..).zip([&draft.holders[..], &draft.members, early]) {
                cast.iter().for_each(|demand| roles[*demand].push((id, part)));
            }
        }
        roles
    }

    pub fn state(&self, problem: &mut Problem, class_of: &[ClassId]) {
        let classes = |demands: &[DemandId]| {
            demands.iter().map(|demand| class_of[*demand]).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        for draft in &self.on_nodes {
            let test = match draft.test {
                Test::Apart { most } | Test::Spread { max_skew: most, .. } => NodeTest::AtMost(most),
                Test::Near { may_seed } => NodeTest::Near { may_seed },
                Test::Shared { dimension, amount } => NodeTest::Shared { dimension, amount },
            };
            problem.node_rules.push(NodeRule {
                test,
                holders: classes(&draft.holders),
                members: classes(&draft.members),
            });
        }
        let by_cell: Vec<Arc<[Option<usize>]>> =
            self.views.iter().map(|view| self.samples.iter().map(|place| view.domain_of[*place]).collect()).collect();
        for Across { draft, view, start } in &self.on_domains {
            let test = match &draft.test {
                Test::Spread { max_skew, compared, early } => DomainTest::Spread {
                    max_skew: *max_skew,
                    compared: compared.iter().map(|name| self.views[*view].names[name]).collect(),
                    early: classes(early),
                },
                Test::Apart { most } => DomainTest::Apart { most: *most, binds_residents: !draft.guards.is_empty() },
                Test::Near { may_seed } => DomainTest::Near { may_seed: *may_seed },
                Test::Shared { .. } => continue,
            };
            let (holders, members) = (classes(&draft.holders), classes(&draft.members));
            problem.domain_rules.push(DomainRule {
                test,
                holders,
                members,
                domain_of: by_cell[*view].clone(),
                start: start.clone(),
            });
        }
        problem.index_rules();
    }

    /// For a node with these pods on it, and DaemonSet pods of these templates to come.
    pub fn company(&self, snapshot: &Snapshot, pods: &[PodId], daemons: impl Iterator<Item = TemplateId>) -> Company {
        if self.on_nodes.is_empty() {
            return Company::default();
        }
        let (mut counts, mut barred) = (BTreeMap::new(), BTreeSet::new());
        let mut count = |rule: RuleId| *counts.entry(rule).or_insert(0) += 1;
        for &pod in pods {
            let rules = self.index.counting_pod(snapshot, pod);
            rules
                .filter(|rule| !snapshot.pods[pod].is_deleted() || self.on_nodes[*rule].sees_terminating())
                .for_each(&mut count);
            barred.extend(self.index.guarded(snapshot.pods[pod].template));
        }
        for template in daemons {
            self.index.counting(template).for_each(&mut count);
            barred.extend(self.index.guarded(template));
        }
        Company { residents: counts.into_iter().collect(), barred: barred.into_iter().collect() }
    }
}

impl Draft {
    /// A pod that is being deleted still repels and still holds its volume, but is no partner and adds to no skew.
    fn sees_terminating(&self) -> bool {
        matches!(self.test, Test::Apart { .. } | Test::Shared { .. }) || matches!(self.counted, Counted::UsersOf(_))
    }
}

impl View {
    fn new(places: &Places<'_>, scope: &Scope) -> Self {
        let Scope::Key(key, eligible) = scope else {
            return Self { domain_of: vec![Some(0); places.len()], names: [(Text::default(), 0)].into() };
        };
        let values: BTreeSet<&Text> = (0..places.len()).filter_map(|place| places.label(place, key)).collect();
        let names: BTreeMap<Text, usize> = values.into_iter().cloned().zip(0..).collect();
        let domain = |place| {
            places
                .label(place, key)
                .filter(|_| eligible.as_ref().is_none_or(|set| set[place]))
                .map(|value| names[value])
        };
        Self { domain_of: (0..places.len()).map(domain).collect(), names }
    }

    /// By domain: whether any of these places lies in it.
    fn reached(&self, places: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.names.len()];
        places.into_iter().filter_map(|place| self.domain_of[place]).for_each(|domain| reached[domain] = true);
        reached
    }
}

/// Eligibility splits cells, so it is kept only if some member could really be on a node that is not eligible.
fn placement_scope(snapshot: &Snapshot, demands: &[Demand], draft: &Draft) -> Scope {
    let Scope::Key(key, Some(eligible)) = &draft.scope else { return draft.scope.clone() };
    let stays_inside = |demand: &Demand| {
        demand.admitted.is_subset(eligible)
            && demand.pods.iter().filter_map(|pod| snapshot.pods[*pod].node).all(|node| eligible[node])
    };
    Scope::Key(
        key.clone(),
        Some(eligible.clone()).filter(|_| !draft.members.iter().all(|member| stays_inside(&demands[*member]))),
    )
}

fn fixed_pods(snapshot: &Snapshot, request: &SolveRequest, demands: &[Demand], drafts: &[Draft]) -> Vec<Fixed> {
    let (index, mut fixed) = (Index::of(drafts), drafts.iter().map(|_| Fixed::default()).collect::<Vec<_>>());
    if drafts.is_empty() {
        return fixed;
    }
    let mut is_placed = FixedBitSet::with_capacity(snapshot.pods.len());
    is_placed.extend(demands.iter().flat_map(|demand| demand.pods.iter().copied()));
    let staying = snapshot.nodes.iter().enumerate().filter(|(node, _)| !request.gone.contains_key(node));
    let pods = staying.flat_map(|(id, node)| node.pods.iter().chain(&node.pending_daemons).map(move |pod| (*pod, id)));
    for (pod, node) in pods.chain(request.nominated.iter().copied()).filter(|(pod, _)| !is_placed[*pod]) {
        // Pods that end with their node cannot be partners if the node may be removed.
        let may_vanish = snapshot.pods[pod].node == Some(node)
            && request.choices.get(&node).is_some_and(|choices| choices.removal.is_some());
        for id in index.counting_pod(snapshot, pod) {
            // A successor may join its terminating twin's domain both now and, as the first of its kind, later.
            let is_twin = matches!(drafts[id].test, Test::Near { may_seed: true }) && drafts[id].scope != Scope::Node;
            let is_gone = (snapshot.pods[pod].is_deleted() && !drafts[id].sees_terminating() && !is_twin)
                || (may_vanish && matches!(drafts[id].test, Test::Near { .. }));
            if is_gone { fixed[id].has_terminating = true } else { fixed[id].members.push(node) }
        }
        index.guarded(snapshot.pods[pod].template).for_each(|id| fixed[id].guards.push(node));
    }
    fixed
}

/// Applies what the fixed pods and the DaemonSets decide. Returns the rule with its starting counts if anything is left of it.
fn settle(
    snapshot: &Snapshot,
    demands: &mut [Demand],
    draft: Draft,
    fixed: &Fixed,
    view: &View,
) -> Option<(Draft, Vec<u32>)> {
    let mut start = vec![0; view.names.len()];
    let counts = |node: &&NodeId| !matches!(&draft.scope, Scope::Key(_, Some(eligible)) if !eligible[**node]);
    fixed.members.iter().filter(counts).filter_map(|node| view.domain_of[*node]).for_each(|domain| start[domain] += 1);
    let counted = if let Counted::Templates(templates) = &draft.counted { &templates[..] } else { &[] };
    let (with_member, with_guard) = (places_running(snapshot, counted), places_running(snapshot, &draft.guards));
    let mut keep = |whom: &[DemandId], wanted: &dyn Fn(usize) -> bool| {
        let refused: FixedBitSet = (0..view.domain_of.len()).filter(|place| !wanted(*place)).collect();
        for demand in whom {
            if !demands[*demand].admitted.is_disjoint(&refused) {
                Rc::make_mut(&mut demands[*demand].admitted).difference_with(&refused);
            }
        }
    };
    let is_settled = match draft.test {
        Test::Apart { .. } => {
            let guarded = view.reached(fixed.guards.iter().copied().chain(with_guard.ones()));
            let taken = view.reached(fixed.members.iter().copied().chain(with_member.ones()));
            for (whom, closed) in
                [(&draft.members, guarded), (&draft.holders, taken)].iter().filter(|(_, closed)| closed.contains(&true))
            {
                keep(whom, &|place| view.domain_of[place].is_none_or(|domain| !closed[domain]));
            }
            draft.holders.is_empty() || draft.members.is_empty()
        }
        Test::Near { .. } if draft.members.is_empty() || !with_member.is_clear() => {
            keep(&draft.holders, &|place| {
                with_member.contains(place) || view.domain_of[place].is_some_and(|domain| start[domain] > 0)
            });
            true
        }
        _ => false,
    };
    (!is_settled).then_some((draft, start))
}

/// The places where a DaemonSet pod of one of these templates is still to come.
fn places_running(snapshot: &Snapshot, templates: &[TemplateId]) -> FixedBitSet {
    let sets: Vec<usize> = (0..snapshot.daemon_sets.len())
        .filter(|set| templates.contains(&snapshot.daemon_sets[*set].template))
        .collect();
    if sets.is_empty() {
        return FixedBitSet::new();
    }
    let coming = snapshot
        .nodes
        .iter()
        .map(|node| &node.unborn_daemons)
        .chain(snapshot.market.offerings.iter().map(|offering| &offering.fitting.daemon_sets));
    coming
        .enumerate()
        .filter(|(_, coming)| coming.iter().any(|set| sets.contains(set)))
        .map(|(place, _)| place)
        .collect()
}
