//! Swaps a few pods between two nodes, on the fleet as it is.

use rand::seq::IndexedRandom;

use super::Spreader;
use crate::problem::{Load, Piece};
use crate::snapshot::{PodId, WorkloadId};

/// Tries for one workload, after the last that helped it.
const PATIENCE: usize = 300;
/// Rounds over the exposed workloads that may bring nothing. In those a swap may pass the exposure on to another.
const IDLE_ROUNDS: usize = 3;
/// In one swap, beside the replica.
const MOST_COMPANIONS: usize = 6;

/// The pods that go from a replica's node to another, with those that come back.
struct Swap {
    from: usize,
    to: usize,
    going: Vec<PodId>,
    coming: Vec<PodId>,
}

impl Spreader<'_> {
    pub(super) fn exposed(&self) -> Vec<WorkloadId> {
        let movable = self.replicas.iter().filter(|(_, pods)| !pods.is_empty()).map(|(workload, _)| *workload);
        movable.filter(|workload| self.exposure.of(*workload) > 0).collect()
    }

    pub(super) fn swap_while_it_helps(&mut self) {
        let mut idle = 0;
        while idle < IDLE_ROUNDS && self.exposure.total > 0 && self.open.len() > 1 {
            let before = self.exposure.total;
            for workload in self.exposed() {
                let mut failures = 0;
                while failures < PATIENCE && self.work > 0 && self.exposure.of(workload) > 0 {
                    self.work -= 1;
                    let has_swapped = self.draw(workload).is_some_and(|swap| self.try_swap(&swap, idle > 0));
                    failures = if has_swapped { 0 } else { failures + 1 };
                }
            }
            idle = if self.exposure.total < before { 0 } else { idle + 1 };
        }
    }

    /// A replica and a node that would be better for it, with whichever other pods make both nodes fit.
    fn draw(&mut self, workload: WorkloadId) -> Option<Swap> {
        let (pod, to) = (*self.replicas[&workload].choose(&mut self.rng)?, *self.open.choose(&mut self.rng)?);
        let (from, before) = (self.placed[&pod].1, self.exposure.of(workload));
        self.exposure.shift(workload, self.site(from), self.site(to));
        let helps = self.exposure.of(workload) < before;
        self.exposure.shift(workload, self.site(to), self.site(from));
        if !helps || !self.may_go(pod, from, to) {
            return None;
        }
        let (mut swap, mut flow) =
            (Swap { from, to, going: vec![pod], coming: Vec::new() }, self.class(pod).piece.size.clone());
        for _ in 0..=MOST_COMPANIONS {
            let overfills = |host: usize, sign: i64| {
                flow.iter().zip(&self.hosts[host].free).any(|(flow, free)| sign * flow > *free)
            };
            let (giver, taker, list, sign) = match (overfills(to, 1), overfills(from, -1)) {
                (true, _) => (to, from, &mut swap.coming, -1),
                (false, true) => (from, to, &mut swap.going, 1),
                (false, false) => return Some(swap),
            };
            let other = *self.hosts[giver].pods.choose(&mut self.rng)?;
            if !list.contains(&other) && self.may_go(other, giver, taker) {
                flow.iter_mut().zip(&self.class(other).piece.size).for_each(|(flow, size)| *flow += sign * size);
                list.push(other);
            }
        }
        None
    }

    fn cell(&self, host: usize) -> Option<usize> {
        match self.bought_at(host) {
            Some(at) => Some(self.formulation.purchases[self.outcome.bought[at].purchase].cell),
            None => self.hosts[host].bin_type.map(|bin_type| self.formulation.problem.bin_types[bin_type].cell),
        }
    }

    fn may_go(&self, pod: PodId, from: usize, to: usize) -> bool {
        self.hosts[to].bin_type.is_some_and(|bin_type| self.formulation.problem.permits(self.placed[&pod].0, bin_type))
            && self.snapshot.pods[pod].node != Some(to)
            && self.is_loose(pod)
            && (self.class(pod).domain_rules.is_empty() || self.cell(from) == self.cell(to))
    }

    fn try_swap(&mut self, Swap { from, to, going, coming }: &Swap, may_pass_on: bool) -> bool {
        let (old, new, before) = (self.site(*from), self.site(*to), self.exposure.total);
        self.shift(going, old, new);
        self.shift(coming, new, old);
        let is_good = self.exposure.total < before + u32::from(may_pass_on && !coming.is_empty());
        if is_good && self.holds(*from, going, coming) && self.holds(*to, coming, going) {
            self.move_pods(going, *from, *to);
            self.move_pods(coming, *to, *from);
            return self.exposure.total < before;
        }
        self.shift(going, new, old);
        self.shift(coming, old, new);
        false
    }

    /// A new node must keep some pod.
    fn holds(&mut self, host: usize, without: &[PodId], with: &[PodId]) -> bool {
        let (problem, own) = (&self.formulation.problem, &self.hosts[host]);
        self.work -= 1 + own.pods.len() as i64 / 8;
        let load = self.load(own.pods.iter().filter(|pod| !without.contains(pod)).chain(with).copied());
        let mut total = Piece { size: vec![0; problem.dimensions], roles: Vec::new() };
        load.iter().for_each(|(class, count)| total.absorb(&problem.classes[*class].piece, *count));
        if let Some(node) = self.bought_at(host).map(|at| &self.outcome.bought[at]) {
            return !load.is_empty()
                && self.formulation.could_hold(&self.formulation.purchases[node.purchase], &load, &total);
        }
        own.bin_type.map(|bin_type| &problem.bin_types[bin_type]).is_some_and(|bin_type| {
            let mut room = Load::new(problem.node_rules.len());
            room.reset(&bin_type.room, &bin_type.residents);
            load.is_empty() || room.fits(&total)
        })
    }
}
