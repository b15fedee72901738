//! The consolidation policy `Balanced`: a step must save a share of its NodePool's price that is at least half of the
//! share of the pool's pods that it disrupts. That is a sum over the removed nodes, so each gets its own least saving.

use super::{Node, PodId, Snapshot};
use crate::api::names;

const LEAST_SCORE: f64 = 0.5;
/// What a node itself counts for, and an ordinary pod.
const UNIT: f64 = 1.0;
const HEAVIEST_POD: f64 = 10.0;
/// As in Karpenter: so much deletion cost, or priority, makes a pod count for one more.
const DELETION_COST_STEP: f64 = (1 << 27) as f64;
const PRIORITY_STEP: f64 = (1 << 25) as f64;

/// The pods must know their nodes.
pub fn assess(snapshot: &mut Snapshot) {
    for id in 0..snapshot.pools.len() {
        if snapshot.pools[id].object.spec.disruption.consolidation_policy != names::BALANCED {
            continue;
        }
        let members = || snapshot.nodes.iter().filter(|node| node.pool == Some(id));
        let price: f64 = members().filter_map(|node| node.price).sum();
        let costs: Vec<f64> = members().map(|node| disruption_cost(snapshot, node)).collect();
        let rate = LEAST_SCORE * price / costs.iter().sum::<f64>();
        let members = snapshot.nodes.iter_mut().filter(|node| node.pool == Some(id));
        members.zip(costs).for_each(|(node, cost)| node.balanced_saving = rate * cost);
    }
}

fn disruption_cost(snapshot: &Snapshot, node: &Node) -> f64 {
    let of_pod = |id: &PodId| {
        let priority = snapshot.template_of(*id).priority as f64;
        (UNIT + snapshot.pods[*id].deletion_cost() / DELETION_COST_STEP + priority / PRIORITY_STEP)
            .clamp(0.0, HEAVIEST_POD)
    };
    UNIT + node.pods.iter().filter(|pod| snapshot.pods[**pod].is_movable()).map(of_pod).sum::<f64>()
}
