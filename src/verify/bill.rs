//! The bill, worked out afresh from the end state, and its bound.

use super::hosts::{EndState, Host};
use super::{Audit, Finding, Subject, TOLERANCE};
use crate::api::CPU;
use crate::format::{Bill, Status};
use crate::snapshot::{Billed, Charge, Charges, is_dedicated};

impl Audit<'_> {
    pub fn bill(&mut self, state: &EndState<'_>, stated: &Bill) {
        let (snapshot, options) = (self.snapshot, self.options);
        let after = snapshot.market.bill(state.hosts.iter().filter_map(|host| self.charge(host)), options.node_cost);
        let (before, moves) =
            (snapshot.bill(options.node_cost), state.evicted.iter().map(|pod| snapshot.move_weight(*pod)));
        let moves = options.move_cost * moves.sum::<f64>();
        for (when, found, stated) in [("before", before, stated.before), ("after", after, stated.after)] {
            if parts(found).into_iter().zip(parts(stated)).any(|(found, stated)| (found - stated).abs() > TOLERANCE) {
                self.fault(format!("the bill {when} the plan is {found:?}, not {stated:?}"));
            }
        }
        if (moves - stated.moves).abs() > TOLERANCE {
            self.fault(format!("the moves cost {moves}, not {}", stated.moves));
        }
        let (sum, bound) = (after.total + moves, stated.lower_bound.unwrap_or(f64::NEG_INFINITY));
        if bound > sum + TOLERANCE || (self.plan.status == Status::Optimal && !super::is_proven(sum, bound)) {
            let message =
                format!("the bill's bound {bound} and the status do not suit {sum} for the bill and the moves");
            self.findings.push(Finding { subject: Subject::Bound, message });
        }
    }

    fn charge(&self, host: &Host<'_>) -> Option<Charge> {
        let (snapshot, pods) = (self.snapshot, host.staying.iter().chain(&host.added).copied());
        let Some(launch) = host.launch else {
            // Its pending DaemonSet pods are charged for whether or not they are placed.
            let node = &snapshot.nodes[host.node?];
            return snapshot.charge_of(node, pods.filter(|pod| !node.pending_daemons.contains(pod)));
        };
        let billed = Billed {
            pool: host.pool.map(|pool| &snapshot.pools[pool]),
            instance_type: snapshot.market.catalog.position(&launch.instance_type)?,
            zone: &launch.zone,
            capacity_type: launch.capacity_type,
            is_dedicated: is_dedicated(&host.machine.labels),
            price: host.machine.price,
        };
        let templates = pods.map(|pod| snapshot.pods[pod].template).chain(host.machine.daemons.iter().copied());
        let millicores = || {
            host.machine.static_millicores + templates.map(|id| snapshot.templates[id].requests.get(CPU)).sum::<i64>()
        };
        Some(snapshot.market.charge(&billed, millicores))
    }
}

fn parts(charges: Charges) -> [f64; 7] {
    let Charges { compute, disks, idle_commitment, public_addresses, cpu_credits, node_cost, total } = charges;
    [compute, disks, idle_commitment, public_addresses, cpu_credits, node_cost, total]
}
