//! Spreads the replicas that a solution has stacked: by swaps, which cost nothing, and then by what the premium buys.

mod buying;
mod exposure;
mod swaps;

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::Round;
use super::outcome::Outcome;
use crate::api::{Text, names};
use crate::formulate::{Formulation, Meaning};
use crate::problem::{BinTypeId, Class, ClassId, NodeTest, summed};
use crate::snapshot::{Phase, PodId, Snapshot, WorkloadId};
use exposure::{Exposure, Site};

/// Steps of work, each about one try at a swap.
const LEAST_WORK: i64 = 60_000;
const WORK_FOR_A_POD: i64 = 60;
const MOST_WORK: i64 = 1_000_000;

/// A node that stays, at its own number, or a new one, after all of those.
#[derive(Clone, Default)]
struct Host {
    zone: usize,
    /// `None` if it takes no pod.
    bin_type: Option<BinTypeId>,
    /// Those that the solution puts there.
    pods: Vec<PodId>,
    /// By dimension.
    free: Vec<i64>,
    has_changed: bool,
}

struct Spreader<'a> {
    snapshot: &'a Snapshot,
    formulation: &'a Formulation,
    outcome: Outcome,
    hosts: Vec<Host>,
    /// Those that take pods.
    open: Vec<usize>,
    /// For each pod that the solution places: its class and its host.
    placed: FxHashMap<PodId, (ClassId, usize)>,
    /// Of the workloads that are spread by default: those of their pods that may change places.
    replicas: BTreeMap<WorkloadId, Vec<PodId>>,
    exposure: Exposure,
    exposure_before: u32,
    zones: BTreeMap<&'a Text, usize>,
    rng: ChaCha8Rng,
    work: i64,
}

pub struct Spread {
    /// Not priced anew.
    pub outcome: Outcome,
    /// Zero if every workload is spread.
    pub exposure: u32,
    /// Of the same workloads as they run now.
    pub exposure_before: u32,
    /// Those that the default applies to.
    pub workloads: Vec<WorkloadId>,
}

/// `allowance` is in dollars an hour.
pub fn spread(snapshot: &Snapshot, round: &Round, allowance: f64, seed: u64) -> Spread {
    let mut spreader = Spreader::new(snapshot, round, seed);
    let mut left = allowance;
    spreader.swap_while_it_helps();
    while spreader.exposure.total > 0
        && let Some(spent) = spreader.buy(left)
    {
        left -= spent;
        spreader.swap_while_it_helps();
    }
    spreader.finish()
}

impl<'a> Spreader<'a> {
    fn new(snapshot: &'a Snapshot, round: &'a Round, seed: u64) -> Self {
        let (formulation, outcome) = (&round.formulation, &round.outcome);
        let mut spreader = Self {
            snapshot,
            formulation,
            outcome: outcome.clone(),
            hosts: vec![Host::default(); snapshot.nodes.len() + outcome.bought.len()],
            open: Vec::new(),
            placed: FxHashMap::default(),
            replicas: BTreeMap::new(),
            exposure: Exposure::default(),
            exposure_before: 0,
            zones: BTreeMap::new(),
            rng: ChaCha8Rng::seed_from_u64(seed),
            work: 0,
        };
        let new = || outcome.bought.iter().zip(snapshot.nodes.len()..);
        let loads =
            outcome.added.iter().map(|(node, pods)| (*node, pods)).chain(new().map(|(node, host)| (host, &node.pods)));
        let homes: FxHashMap<PodId, usize> =
            loads.flat_map(|(host, pods)| pods.iter().map(move |pod| (*pod, host))).collect();
        for (class, pod) in
            formulation.members.iter().enumerate().flat_map(|(class, pods)| pods.iter().map(move |pod| (class, *pod)))
        {
            homes.get(&pod).into_iter().for_each(|host| spreader.enrol(pod, class, *host));
        }
        spreader.work = (spreader.placed.len() as i64 * WORK_FOR_A_POD).clamp(LEAST_WORK, MOST_WORK);
        if spreader.replicas.is_empty() {
            return spreader;
        }

        spreader.exposure_before = spreader.exposure_as_it_runs();
        for bin in &round.solved.solution.bins {
            if let Meaning::Existing { node, .. } = formulation.meanings[bin.bin_type] {
                spreader.open_host(node, bin.bin_type);
            }
        }
        for (id, node) in outcome.staying(snapshot) {
            spreader.hosts[id].zone = spreader.zone(node.labels.get(names::ZONE).unwrap_or(&node.name));
            let running = outcome.pods_on(snapshot, id).filter(|pod| snapshot.pods[*pod].phase != Phase::Terminating);
            running.for_each(|pod| spreader.count(pod, spreader.site(id), 1));
        }
        for (node, host) in new() {
            spreader.hosts[host].zone = spreader.zone(&snapshot.market.offerings[node.offering].zone);
            node.bin_type.into_iter().for_each(|bin_type| spreader.open_host(host, bin_type));
            node.pods.iter().for_each(|pod| spreader.count(*pod, spreader.site(host), 1));
        }
        spreader
    }

    /// Before anything has been counted.
    fn exposure_as_it_runs(&self) -> u32 {
        let (mut exposure, mut zones) = (self.exposure.clone(), BTreeMap::new());
        for (id, node) in self.snapshot.nodes.iter().enumerate() {
            let next = zones.len();
            let site = Site {
                node: id,
                zone: *zones.entry(node.labels.get(names::ZONE).unwrap_or(&node.name)).or_insert(next),
            };
            let running =
                node.pods.iter().map(|pod| &self.snapshot.pods[*pod]).filter(|pod| pod.phase != Phase::Terminating);
            running.filter_map(|pod| pod.replica_of).for_each(|workload| exposure.count(workload, site, 1));
        }
        exposure.total
    }

    fn enrol(&mut self, pod: PodId, class: ClassId, host: usize) {
        self.placed.insert(pod, (class, host));
        self.hosts[host].pods.push(pod);
        let Some(workload) = self.snapshot.peers_of(pod) else { return };
        if self.exposure.minds(workload) || !self.snapshot.has_own_spread(pod) {
            self.exposure.mind(workload, self.snapshot.workloads[workload].half());
            let is_loose = self.is_loose(pod);
            self.replicas.entry(workload).or_default().extend(is_loose.then_some(pod));
        }
    }

    fn open_host(&mut self, host: usize, bin_type: BinTypeId) {
        self.hosts[host].bin_type = Some(bin_type);
        self.open.push(host);
        self.measure(host);
    }

    fn zone(&mut self, name: &'a Text) -> usize {
        let next = self.zones.len();
        *self.zones.entry(name).or_insert(next)
    }

    fn site(&self, host: usize) -> Site {
        Site { node: host, zone: self.hosts[host].zone }
    }

    /// Its place among the outcome's new nodes.
    fn bought_at(&self, host: usize) -> Option<usize> {
        host.checked_sub(self.snapshot.nodes.len())
    }

    fn count(&mut self, pod: PodId, site: Site, sign: i32) {
        self.snapshot.pods[pod].replica_of.into_iter().for_each(|workload| self.exposure.count(workload, site, sign));
    }

    fn shift(&mut self, pods: &[PodId], from: Site, to: Site) {
        let workloads = pods.iter().filter_map(|pod| self.snapshot.pods[*pod].replica_of);
        workloads.for_each(|workload| self.exposure.shift(workload, from, to));
    }

    fn class(&self, pod: PodId) -> &'a Class {
        &self.formulation.problem.classes[self.placed[&pod].0]
    }

    /// Whether no other pod counts on having it on the same node.
    fn is_loose(&self, pod: PodId) -> bool {
        self.class(pod).piece.roles.iter().all(|role| matches!(role.test, NodeTest::AtMost(_)))
    }

    fn load(&self, pods: impl IntoIterator<Item = PodId>) -> Vec<(ClassId, u32)> {
        summed(pods.into_iter().map(|pod| (self.placed[&pod].0, 1)))
    }

    /// A new node has the room of its offering, unless `minValues` left its bin type less.
    fn measure(&mut self, host: usize) {
        let Some(bin_type) = self.hosts[host].bin_type else { return };
        let mut free = self.formulation.problem.bin_types[bin_type].room.clone();
        if let Some(purchase) =
            self.bought_at(host).map(|at| &self.formulation.purchases[self.outcome.bought[at].purchase])
        {
            let is_narrowed = !self.snapshot.pools[purchase.pool].min_values.is_empty();
            free.iter_mut()
                .zip(&purchase.room)
                .for_each(|(free, room)| *free = if is_narrowed { *room.min(free) } else { *room });
        }
        for pod in &self.hosts[host].pods {
            free.iter_mut().zip(&self.class(*pod).piece.size).for_each(|(free, size)| *free -= size);
        }
        self.hosts[host].free = free;
    }

    fn move_pods(&mut self, pods: &[PodId], from: usize, to: usize) {
        self.hosts[from].pods.retain(|pod| !pods.contains(pod));
        self.hosts[to].pods.extend(pods);
        pods.iter().for_each(|pod| _ = self.placed.entry(*pod).and_modify(|(_, host)| *host = to));
        for host in [from, to] {
            self.hosts[host].has_changed = true;
            self.measure(host);
        }
    }

    fn finish(mut self) -> Spread {
        for host in 0..self.hosts.len() {
            let (mut pods, has_changed) = (std::mem::take(&mut self.hosts[host].pods), self.hosts[host].has_changed);
            pods.sort_unstable();
            let mut workloads = pods.iter().filter_map(|pod| self.snapshot.pods[*pod].replica_of);
            let holds_zone = workloads.any(|workload| self.exposure.depends_on(workload, self.site(host)));
            match self.bought_at(host) {
                Some(at) if has_changed => {
                    let load = self.load(pods.iter().copied());
                    let node = &mut self.outcome.bought[at];
                    (node.pods, node.load, node.holds_zone) = (pods, load, holds_zone);
                    node.find_alternatives(self.formulation);
                }
                Some(at) => self.outcome.bought[at].holds_zone = holds_zone,
                None if has_changed => {
                    let added = self.outcome.added.entry(host).or_default();
                    added.retain(|pod| !self.placed.contains_key(pod));
                    added.extend(pods);
                }
                None => {}
            }
        }
        self.outcome.added.retain(|_, pods| !pods.is_empty());
        Spread {
            outcome: self.outcome,
            exposure: self.exposure.total,
            exposure_before: self.exposure_before,
            workloads: self.replicas.into_keys().collect(),
        }
    }
}
