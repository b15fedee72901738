//! How far workloads are from lying on several nodes and in several zones, with at most half of their replicas on a node.

use rustc_hash::FxHashMap;

use crate::snapshot::WorkloadId;

#[derive(Clone, Copy, Default)]
struct Lie {
    half: u32,
    nodes: u32,
    zones: u32,
    replicas: u32,
    /// Replicas beyond the half, over all nodes.
    excess: u32,
}

/// A node and its zone, by any numbers that tell them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub node: usize,
    pub zone: usize,
}

#[derive(Clone, Default)]
pub struct Exposure {
    workloads: FxHashMap<WorkloadId, Lie>,
    on_node: FxHashMap<(WorkloadId, usize), u32>,
    in_zone: FxHashMap<(WorkloadId, usize), u32>,
    /// Over all workloads.
    pub total: u32,
}

impl Lie {
    fn exposure(self) -> u32 {
        if self.replicas > 1 { self.excess + u32::from(self.nodes == 1) + u32::from(self.zones == 1) } else { 0 }
    }
}

impl Exposure {
    /// Others are not counted.
    pub fn mind(&mut self, workload: WorkloadId, half: u32) {
        self.workloads.insert(workload, Lie { half, ..Lie::default() });
    }

    pub fn minds(&self, workload: WorkloadId) -> bool {
        self.workloads.contains_key(&workload)
    }

    pub fn of(&self, workload: WorkloadId) -> u32 {
        self.workloads.get(&workload).map_or(0, |lie| lie.exposure())
    }

    pub fn on_node(&self, workload: WorkloadId, node: usize) -> u32 {
        self.on_node.get(&(workload, node)).copied().unwrap_or(0)
    }

    /// Counts one more replica there, or with a sign of -1 one fewer.
    pub fn count(&mut self, workload: WorkloadId, site: Site, sign: i32) {
        let Some(lie) = self.workloads.get_mut(&workload) else { return };
        self.total -= lie.exposure();
        let shift = |held: &mut u32| (std::mem::replace(held, held.wrapping_add_signed(sign)), *held);
        let (before, after) = shift(self.on_node.entry((workload, site.node)).or_default());
        lie.excess = lie.excess + after.saturating_sub(lie.half) - before.saturating_sub(lie.half);
        lie.nodes = lie.nodes + after.min(1) - before.min(1);
        let (before, after) = shift(self.in_zone.entry((workload, site.zone)).or_default());
        lie.zones = lie.zones + after.min(1) - before.min(1);
        lie.replicas = lie.replicas.wrapping_add_signed(sign);
        self.total += lie.exposure();
    }

    pub fn shift(&mut self, workload: WorkloadId, from: Site, to: Site) {
        self.count(workload, from, -1);
        self.count(workload, to, 1);
    }

    /// Whether it lies in several zones only thanks to this node.
    pub fn depends_on(&self, workload: WorkloadId, site: Site) -> bool {
        let is_alone = || self.in_zone.get(&(workload, site.zone)) == Some(&self.on_node(workload, site.node));
        self.workloads.get(&workload).is_some_and(|lie| lie.zones == 2 && is_alone())
    }
}
