//! Groups the pods that a solve may place, and gives each group its size and its places.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::SolveRequest;
use super::places::{Filter, Places};
use crate::api::{CPU, MEMORY, Resources, Text, names};
use crate::problem::UNLIMITED;
use crate::snapshot::{
    Attachments, Clause, Node, Offering, Phase, Pod, PodId, Preference, Reason, Requirement, Selector, Snapshot,
    Template, TemplateId, VolumeNeeds, WorkloadId, age, stored,
};

/// A level of relaxation at which every preference is given up.
pub const NO_PREFERENCES: u8 = u8::MAX;
/// How long after its launch an empty node counts as new for a pod that others have refused.
const UNTRIED_FOR: Duration = Duration::from_mins(30);

/// Pods that ask the same in every way.
pub struct Demand {
    pub template: TemplateId,
    pub relaxed: u8,
    /// Each with its claim, if another pod uses that too.
    pub volumes: Vec<(Arc<VolumeNeeds>, Option<Text>)>,
    /// `None` if they must have a place. Otherwise whether they give one up by choice, then their priority.
    pub urgency: Option<(bool, i64)>,
    pub standing: usize,
    /// Their workload, if its replicas are capped.
    pub capped: Option<WorkloadId>,
    pub pods: Vec<PodId>,
    pub admitted: Rc<FixedBitSet>,
}

/// The preferences that count as rules at a level of relaxation. Of those for nodes, only the heaviest does.
pub fn active_preferences(template: &Template, relaxed: u8) -> impl Iterator<Item = &Preference> {
    let kept =
        template.preferences.get(usize::from(relaxed)..).filter(|_| relaxed != NO_PREFERENCES).unwrap_or_default();
    let mut seen_node = false;
    kept.iter().filter(move |preference| {
        !matches!(preference, Preference::Node(_)) || !std::mem::replace(&mut seen_node, true)
    })
}

pub fn group(snapshot: &Snapshot, request: &SolveRequest, places: &mut Places<'_>) -> Vec<Demand> {
    let mut users: FxHashMap<&Text, u32> = FxHashMap::default();
    for volume in snapshot.pods.iter().filter(|pod| pod.phase != Phase::Waiting).flat_map(|pod| &pod.volumes) {
        *users.entry(&volume.claim).or_default() += 1;
    }
    let movable: BTreeSet<PodId> = (request.choices.iter())
        .flat_map(|(node, choices)| {
            let all = snapshot.nodes[*node]
                .pods
                .iter()
                .filter(|pod| choices.removal.is_some() && snapshot.pods[**pod].is_movable());
            all.chain(choices.eviction_sets.iter().flat_map(|eviction_set| &eviction_set.evicted)).copied()
        })
        .collect();
    let is_moved_by_choice = |pod: PodId| {
        snapshot.pods[pod].node.and_then(|node| request.gone.get(&node)).is_some_and(|why| !why.is_forced())
    };
    let wanting = request.wanting.iter().map(|&id| {
        (id, (!request.all_or_nothing).then(|| (is_moved_by_choice(id), snapshot.template_of(id).priority)))
    });

    let (mut demands, mut known, mut closures) = (Vec::<Demand>::new(), FxHashMap::default(), Closures::default());
    for (id, urgency) in wanting.chain(movable.into_iter().map(|id| (id, None))) {
        let pod = &snapshot.pods[id];
        let volumes = pod
            .volumes_when_placed()
            .map(|(claim, needs)| (needs.clone(), Some(claim.clone()).filter(|_| users[claim] > 1)));
        let standing = request.standing.as_ref().map_or(0, |standing| standing[id]);
        let closed = Closed::to(snapshot, pod, request.further_terms.get(&id).copied().unwrap_or(0));
        let capped = pod.replica_of.filter(|workload| request.replica_caps.contains_key(workload));
        let (volumes, domains) = (volumes.collect::<Vec<_>>(), pod.successor_domains());
        let identity = (pod.template, request.relaxed[id], volumes, urgency, standing, closed, capped, domains);
        let index = *known.entry(identity).or_insert_with_key(|(template, relaxed, volumes, ..)| {
            let template_itself = &snapshot.templates[*template];
            let passing = passing(places, template_itself, *relaxed, volumes, domains);
            let mut admitted = closures.close(snapshot, passing, closed);
            if !template_itself.ordered_terms().is_empty() {
                keep_first_terms(snapshot, template_itself, 1 + closed.further_terms, &mut admitted);
            }
            demands.push(Demand {
                template: *template,
                relaxed: *relaxed,
                volumes: volumes.clone(),
                urgency,
                standing,
                capped,
                pods: Vec::new(),
                admitted,
            });
            demands.len() - 1
        });
        demands[index].pods.push(id);
    }
    demands
}

/// The nodes that a pod is kept from although the model would allow them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Closed {
    running: bool,
    untried: bool,
    new: bool,
    /// Those that are dead or being drained, for a pod that runs elsewhere.
    parting: bool,
    /// Those that are due to go, and would move it again.
    outdated: bool,
    /// How many of its required terms new nodes may meet beyond the first that can be met.
    further_terms: usize,
}

impl Closed {
    fn to(snapshot: &Snapshot, pod: &Pod, further_terms: usize) -> Self {
        // The scheduler has turned the pod away from every running node, so the model's word for any of them counts no more.
        let refusals = if pod.phase == Phase::Pending { pod.refused_by.len() } else { 0 };
        let is_given_up = refusals >= names::MOST_REFUSALS || snapshot.outlasts_drain(pod);
        let home = pod.node.map(|node| &snapshot.nodes[node]);
        let terms = snapshot.templates[pod.template].ordered_terms();
        let met_now = home.and_then(|home| terms.iter().position(|term| term.selects(&home.labels)));
        Self {
            running: refusals > 0 || is_given_up,
            untried: is_given_up,
            new: is_given_up || snapshot.launch_halt(pod).is_some(),
            parting: home.is_some(),
            outdated: home.is_some_and(|home| home.leaving.max(home.disruption_reason) <= Some(Reason::Expired)),
            further_terms: further_terms.max(met_now.unwrap_or(0)),
        }
    }

    fn covers(self, node: &Node, is_untried: bool) -> bool {
        (if is_untried { self.untried } else { self.running })
            || node.is_virtual()
            || (self.parting && !node.takes_moved_pods())
            || (self.outdated && node.is_outdated())
    }
}

/// Sets of places less those that are closed, each worked out once.
#[derive(Default)]
struct Closures {
    closed: FxHashMap<Closed, FixedBitSet>,
    /// By the address of a set, which is kept alive beside what is left of it.
    left: FxHashMap<(*const FixedBitSet, Closed), [Rc<FixedBitSet>; 2]>,
}

/// Whether the node is as good as one launched now, which is all that is left to a pod that has been refused.
fn is_untried(snapshot: &Snapshot, node: &Node, refusers: &BTreeSet<&Text>) -> bool {
    let is_new =
        node.has(&stored::LAUNCH) && node.created.is_some_and(|created| age(created, snapshot.now) < UNTRIED_FOR);
    node.booting || (is_new && snapshot.is_empty(node) && !refusers.contains(node.claim_name()))
}

impl Closures {
    fn close(&mut self, snapshot: &Snapshot, passing: Rc<FixedBitSet>, closed: Closed) -> Rc<FixedBitSet> {
        let places = self.closed.entry(closed).or_insert_with(|| {
            let nodes = snapshot.nodes.len();
            let offerings = nodes..nodes + if closed.new { snapshot.market.offerings.len() } else { 0 };
            let refusers: BTreeSet<&Text> = snapshot.pods.iter().flat_map(|pod| &pod.refused_by).collect();
            let is_covered = |node: &Node| closed.covers(node, is_untried(snapshot, node, &refusers));
            (0..nodes).filter(|id| is_covered(&snapshot.nodes[*id])).chain(offerings).collect()
        });
        let [_, left] = self.left.entry((Rc::as_ptr(&passing), closed)).or_insert_with(|| {
            let mut left = passing.clone();
            if !left.is_disjoint(places) {
                Rc::make_mut(&mut left).difference_with(places);
            }
            [passing, left]
        });
        left.clone()
    }
}

/// Takes out the offerings that meet none of the pod's first `count` terms that can be met.
fn keep_first_terms(snapshot: &Snapshot, template: &Template, count: usize, admitted: &mut Rc<FixedBitSet>) {
    let first = snapshot.nodes.len();
    let offerings: Vec<(usize, &Offering)> = admitted
        .ones()
        .filter_map(|place| Some((place, &snapshot.market.offerings[place.checked_sub(first)?])))
        .collect();
    let can_be_met = |term: &&Selector| {
        offerings
            .iter()
            .any(|(_, offering)| term.selects(&offering.labels) && template.requests.fits_in(&offering.fitting.room))
    };
    let terms: Vec<&Selector> = template.ordered_terms().iter().filter(can_be_met).take(count).collect();
    for (place, _) in offerings.iter().filter(|(_, offering)| !terms.iter().any(|term| term.selects(&offering.labels)))
    {
        Rc::make_mut(admitted).remove(*place);
    }
}

fn passing(
    places: &mut Places<'_>,
    template: &Template,
    relaxed: u8,
    volumes: &[(Arc<VolumeNeeds>, Option<Text>)],
    domains: &[Requirement],
) -> Rc<FixedBitSet> {
    if template.unplaceable.is_some() || volumes.iter().any(|(needs, _)| needs.problem.is_some()) {
        return places.none().into();
    }
    let mut filter = Filter {
        clauses: template.clauses.clone(),
        tolerations: Some(template.tolerations.clone()),
        minds_soft_taints: false,
    };
    filter.clauses.extend(volumes.iter().flat_map(|(needs, _)| needs.clauses.iter().cloned()));
    filter.clauses.extend(domains.iter().cloned().map(Clause::from));
    let mut keys: BTreeSet<&Text> =
        template.affinity.iter().map(|term| &term.key).chain(template.spread.iter().map(|rule| &rule.key)).collect();
    for preference in active_preferences(template, relaxed) {
        match preference {
            Preference::Node(selector) => filter.clauses.push(Clause(vec![selector.clone()])),
            Preference::Untainted => filter.minds_soft_taints = true,
            Preference::Near(term) => _ = keys.insert(&term.key),
            Preference::Spread(rule) => _ = keys.insert(&rule.key),
            Preference::Apart(_) => {}
        }
    }
    keys.into_iter().for_each(|key| filter.require_key(key));
    places.passing(filter)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dimension {
    Resource(Text),
    EbsVolumes,
    /// The volumes of another CSI driver.
    Attachments(Text),
    InstanceStore,
    /// What a node has free of one StorageClass: bytes, or static volumes.
    Reported(Text),
}

/// Those that some pod of the batch asks for. The first two are cpu and memory.
pub struct Dimensions(Vec<Dimension>);

/// What a node has left for new pods.
pub struct Free<'a> {
    pub resources: &'a Resources,
    pub ebs_slots: Option<i64>,
    pub attachments: &'a Attachments,
    pub local_bytes: i64,
    pub reported: &'a BTreeMap<Text, i64>,
}

impl Dimensions {
    pub fn of(snapshot: &Snapshot, demands: &[Demand]) -> Self {
        let mut asked = BTreeSet::new();
        for demand in demands {
            let requests = snapshot.templates[demand.template]
                .requests
                .iter()
                .filter(|(name, _)| **name != CPU && **name != MEMORY);
            asked.extend(requests.map(|(name, _)| Dimension::Resource(name.clone())));
            asked.extend(demand.volumes.iter().flat_map(|(needs, _)| charges(needs)).map(|(dimension, _)| dimension));
        }
        Self([CPU, MEMORY].map(|name| Dimension::Resource(name.into())).into_iter().chain(asked).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// What a volume takes, by dimension.
    pub fn of_volume(&self, needs: &VolumeNeeds) -> impl Iterator<Item = (usize, i64)> {
        charges(needs)
            .filter_map(|(dimension, amount)| Some((self.0.iter().position(|known| *known == dimension)?, amount)))
    }

    /// Shared volumes are left out: a rule charges them once to a node.
    pub fn size_of(&self, snapshot: &Snapshot, demand: &Demand) -> Vec<i64> {
        let requests = &snapshot.templates[demand.template].requests;
        let mut size: Vec<i64> = self
            .0
            .iter()
            .map(|dimension| if let Dimension::Resource(name) = dimension { requests.get(name) } else { 0 })
            .collect();
        let own = demand.volumes.iter().filter(|(_, shared)| shared.is_none());
        own.flat_map(|(needs, _)| self.of_volume(needs))
            .for_each(|(dimension, amount)| size[dimension] = size[dimension].saturating_add(amount));
        size
    }

    pub fn room(&self, free: &Free<'_>) -> Vec<i64> {
        let is_reported = |dimension: &Dimension| !matches!(dimension, Dimension::Reported(class) if !free.reported.contains_key(class));
        let room = self.0.iter().map(|dimension| match dimension {
            Dimension::Resource(name) => free.resources.get(name),
            Dimension::EbsVolumes => free.ebs_slots.unwrap_or(UNLIMITED),
            Dimension::Attachments(driver) => free.attachments.get(driver).copied().unwrap_or(UNLIMITED),
            Dimension::InstanceStore if self.0.iter().all(is_reported) => UNLIMITED,
            Dimension::InstanceStore => free.local_bytes,
            Dimension::Reported(class) => free.reported.get(class).copied().unwrap_or(UNLIMITED),
        });
        room.map(|room| room.clamp(0, UNLIMITED)).collect()
    }
}

fn charges(needs: &VolumeNeeds) -> impl Iterator<Item = (Dimension, i64)> + use<> {
    let all = [
        (Dimension::EbsVolumes, needs.ebs.into()),
        (Dimension::InstanceStore, if needs.bound { 0 } else { needs.local_bytes }),
        (Dimension::Reported(needs.storage_class.clone()), needs.reported_use()),
    ];
    let attachment = needs.limited_driver.clone().map(|driver| (Dimension::Attachments(driver), 1));
    all.into_iter().filter(|(_, amount)| *amount > 0).chain(attachment)
}
