//! Plans with spare pods for the CapacityBuffers and `--headroom`, and takes those out of the plan again.

use super::{Options, Plan, Planned, SpareRoom, Unverified, launches, plan_verified_by};
use crate::api::{CPU, MEMORY, MI, Resources, Text, Toleration, names};
use crate::snapshot::{Phase, PodId, Pool, Requirement, Role, Snapshot, Spare, Template, spare_of};
use crate::solve::{Clock, Earlier};
use crate::verify::{self, Subject};

/// Headroom comes in units of a mean pod divided by this, so that nearly any free room counts.
const UNITS_TO_A_POD: f64 = 16.0;
/// Beyond this many in a pool they grow, up to the size of a mean pod.
const MANY_UNITS: f64 = 1_000.0;
/// The first plan only says which pools the pending pods go to.
const ROUGH_GAP: f64 = 0.05;

pub fn plan(snapshot: &Snapshot, options: &Options, clock: &dyn Clock) -> Result<Planned, Unverified> {
    let (objects, spares): (Vec<Text>, Vec<Spare>) =
        of_buffers(snapshot).chain(of_headroom(snapshot, options, clock)?).unzip();
    if spares.is_empty() {
        return plan_verified_by(&verify::check, snapshot, options, clock);
    }
    let mut planned = plan_verified_by(&verify::check, &snapshot.with_spare(&spares), options, clock)?;
    take_out(&mut planned.plan, objects, &spares);
    let findings = verify::check(snapshot, options, &planned.plan);
    if let Some(finding) = findings.iter().find(|finding| matches!(finding.subject, Subject::Pod(_))) {
        planned = plan_verified_by(&verify::check, snapshot, options, clock)?;
        planned
            .plan
            .warnings
            .push(format!("no room is kept free, since the plan with it failed verification: {finding}"));
    }
    Ok(planned)
}

fn of_buffers(snapshot: &Snapshot) -> impl Iterator<Item = (Text, Spare)> {
    snapshot.buffers.iter().filter_map(|buffer| {
        let units = buffer.units.as_ref().ok().filter(|units| units.count > 0)?;
        Some((buffer.name(), Spare { template: units.template.clone(), count: units.count }))
    })
}

fn of_headroom(snapshot: &Snapshot, options: &Options, clock: &dyn Clock) -> Result<Vec<(Text, Spare)>, Unverified> {
    if options.headroom == 0.0 {
        return Ok(Vec::new());
    }
    let mut by_pool: Vec<Vec<PodId>> = vec![Vec::new(); snapshot.pools.len()];
    for (pool, node) in snapshot.nodes.iter().filter_map(|node| Some((node.pool?, node))) {
        by_pool[pool].extend(node.pods.iter().filter(|pod| snapshot.pods[**pod].is_movable()));
    }
    let is_pending =
        |pod: &PodId| snapshot.pods[*pod].phase == Phase::Pending && snapshot.pods[*pod].role == Role::Workload;
    if (0..snapshot.pods.len()).any(|pod| is_pending(&pod)) {
        let rough =
            Options { gap: options.gap.max(ROUGH_GAP), seek_savings: false, resilience_premium: 0.0, ..*options };
        let reserve = clock.remaining() / 2;
        let round = plan_verified_by(&verify::check, snapshot, &rough, &Earlier { clock, reserve })?.round;
        let old = round.outcome.added.iter().filter_map(|(node, pods)| Some((snapshot.nodes[*node].pool?, pods)));
        let new = round.outcome.bought.iter().map(|node| (snapshot.market.offerings[node.offering].pool, &node.pods));
        old.chain(new).for_each(|(pool, pods)| by_pool[pool].extend(pods.iter().copied().filter(is_pending)));
    }
    let growing =
        snapshot.pools.iter().zip(by_pool).filter(|(pool, pods)| pool.replicas().is_none() && !pods.is_empty());
    Ok(growing
        .map(|(pool, pods)| {
            (format!("NodePool/{}", pool.name).into(), headroom(snapshot, pool, &pods, options.headroom))
        })
        .collect())
}

fn headroom(snapshot: &Snapshot, pool: &Pool, pods: &[PodId], share: f64) -> Spare {
    let (asked, mean_pods) = (snapshot.requests_of(pods.iter().copied()), share * pods.len() as f64);
    let count = (mean_pods * UNITS_TO_A_POD).min(mean_pods.max(MANY_UNITS)).ceil();
    let each = [CPU, MEMORY].map(|name| (name, (asked.get(name) as f64 * share / count).ceil() as i64));
    let tolerate = |key: &Text| Toleration { key: key.clone(), operator: "Exists".into(), ..Toleration::default() };
    let template = Template {
        requests: Resources::from_iter(each),
        clauses: vec![Requirement::equals(names::NODE_POOL, &pool.name).into()],
        tolerations: pool.taints().iter().map(|taint| tolerate(&taint.key)).collect(),
        ..Template::default()
    };
    Spare { template, count: count as u32 }
}

fn take_out(plan: &mut Plan, objects: Vec<Text>, spares: &[Spare]) {
    let room = |(object, spare): (Text, &Spare)| {
        let requests = launches::shown(&spare.template.requests, MI - 1);
        SpareRoom { object, units: spare.count, requests, ..SpareRoom::default() }
    };
    let mut rooms: Vec<SpareRoom> = objects.into_iter().zip(spares).map(room).collect();
    for launch in &mut plan.node_claims {
        launch.pods.retain(|pod| spare_of(pod).inspect(|index| rooms[*index].on_new_nodes += 1).is_none());
    }
    for node in &mut plan.existing_nodes {
        node.pods.retain(|pod| spare_of(pod).inspect(|index| rooms[*index].on_existing_nodes += 1).is_none());
    }
    plan.existing_nodes.retain(|node| !node.pods.is_empty());
    plan.unschedulable
        .retain(|entry| spare_of(&entry.pod).inspect(|index| rooms[*index].message = entry.message.clone()).is_none());
    for room in rooms.iter().filter(|room| !room.message.is_empty()) {
        let lacking = room.units - room.on_existing_nodes - room.on_new_nodes;
        plan.warnings.push(format!(
            "{} lacks room for {lacking} of its {} spare units: {}",
            room.object, room.units, room.message
        ));
    }
    plan.spare_room = rooms;
}
