//! Splits a plan's saving by its cause.

use super::NodeUsage;
use crate::format::Plan;
use crate::snapshot::Snapshot;

/// On AWS a vCPU costs about as much as this much memory.
const MIB_TO_A_VCPU: f64 = 8192.0;

/// A fleet's size in vCPUs' worth, its price on demand, and its list price.
fn measure(snapshot: &Snapshot, nodes: &[NodeUsage]) -> [f64; 3] {
    let catalog = &snapshot.market.catalog;
    nodes.iter().filter(|node| node.price > 0.0).fold([0.0; 3], |[size, on_demand, listed], node| {
        let kind = catalog.position(&node.instance_type).map(|position| &catalog.instance_types[position]);
        let own = kind.map_or(0.0, |kind| f64::from(kind.vcpus) + f64::from(kind.memory_mib) / MIB_TO_A_VCPU);
        let undiscounted = kind.and_then(|kind| kind.on_demand).filter(|_| node.is_spot).unwrap_or(node.price);
        [size + own, on_demand + undiscounted, listed + node.price]
    })
}

/// In dollars an hour, adding up to the change of the bill. Empty for a cluster that has no nodes yet.
pub fn causes(snapshot: &Snapshot, plan: &Plan, before: &[NodeUsage], after: &[NodeUsage]) -> Vec<(&'static str, f64)> {
    let ([old_size, old_on_demand, old_listed], [size, on_demand, listed]) =
        (measure(snapshot, before), measure(snapshot, after));
    if old_size == 0.0 {
        return Vec::new();
    }
    let packing = (old_size - size) * old_on_demand / old_size;
    let mut parts = vec![
        ("Packing: less capacity", packing),
        ("Instance types: cheaper capacity", old_on_demand - on_demand - packing),
        ("Spot", (on_demand - listed) - (old_on_demand - old_listed)),
    ];
    if let Some(bill) = &plan.bill {
        let of_instances = bill.before.compute - bill.after.compute;
        parts.push(("Commitments", of_instances - (old_listed - listed)));
        parts.push(("Disks, addresses and the rest", bill.before.total - bill.after.total - of_instances));
    }
    parts
}
