//! Says what came of earlier actions, and why pods wait and nodes stay.

use std::time::Duration;

use super::action::{Action, Event, EventReason, Outcome, Ref};
use super::admission::Admitted;
use super::decision::{Cycle, Draft};
use super::launch;
use crate::api::{self, Text, names};
use crate::snapshot::Phase;

/// A pod hears why it is left out, or why it stays, this often. Each refusal may be worded differently.
const POD_PAUSE: Duration = Duration::from_mins(5);
const KEPT_PAUSE: Duration = Duration::from_mins(10);
const MOST_PODS_A_CYCLE: usize = 100;
const MOST_NODES_A_CYCLE: usize = 20;

pub fn follow_up(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    for (action, outcome) in cycle.recent.reports.iter().flat_map(|report| report.steps()) {
        match (action, outcome) {
            (Action::Evict { pod, node, cause }, Outcome::Done) => {
                let message = format!("Evicted from {node}, since {cause}");
                draft.say(EventReason::Evicted.about(pod.clone(), message), Duration::ZERO);
            }
            (Action::Surge { pod, node, cause, .. }, Outcome::Done) => {
                let message = format!("It leaves {node} once its successor is Ready, since {cause}");
                draft.say(EventReason::Surging.about(pod.clone(), message), Duration::ZERO);
            }
            (
                Action::Evict { pod, node, .. } | Action::Surge { pod, node, .. },
                Outcome::Postponed(why) | Outcome::Refused(why) | Outcome::Unknown(why),
            ) => {
                explain_stay(pod.clone(), node, why, draft);
            }
            (Action::Terminate(id), Outcome::Refused(why)) => {
                let Some(one) = cycle.managed.iter().find(|one| one.instance_id() == Some(id)) else { continue };
                let message = format!("Instance {id} runs on, and is asked to end again and again: {why}");
                draft.say(EventReason::TerminationRefused.about(Ref::claim(one.claim), message), Event::REPEAT);
            }
            (Action::CreateTemplate { pool, .. }, Outcome::Refused(why)) => launch::fail_pool(cycle, pool, why, draft),
            (Action::CreateClaim(claim), Outcome::Refused(why)) => {
                launch::fail_pool(cycle, claim.metadata.label(names::NODE_POOL).unwrap_or_default(), why, draft);
            }
            _ => {}
        }
    }
    for unreadable in &cycle.snapshot.set_aside {
        let Some(resource) = api::Resource::of_kind(&unreadable.kind) else { continue };
        let (namespace, name, uid) = (unreadable.namespace.clone(), unreadable.name.clone(), unreadable.uid.clone());
        let object = Ref { resource, namespace, name, uid, version: Text::default() };
        let message = format!("It is set aside, and what it might protect is left alone: {}", unreadable.problem);
        draft.say(EventReason::Unreadable.about(object, message), Event::REPEAT);
    }
}

pub fn explain_stay(pod: Ref, node: &str, why: &str, draft: &mut Draft<'_>) {
    draft.say(EventReason::NotEvicted.about(pod, format!("Not yet evicted from {node}: {why}")), POD_PAUSE);
}

/// Tells each pending pod that a node is coming for it.
pub fn announce_nominations(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let snapshot = cycle.snapshot;
    let nominated = snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending).filter_map(|pod| {
        let node = pod.nominated.map(|node| &snapshot.nodes[node]).filter(|node| node.booting)?;
        let is_launched = !node.claim.as_ref()?.status.provider_id.is_empty();
        let message =
            || format!("A node is starting for this pod: NodeClaim {}, {}", node.claim_name(), node.instance_type());
        Some(EventReason::Nominated.about(Ref::pod(pod.object.as_ref().filter(|_| is_launched)?), message()))
    });
    say_some(nominated, MOST_PODS_A_CYCLE, POD_PAUSE, draft);
}

pub fn explain_left_out(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let (snapshot, plan) = (cycle.snapshot, &admitted.plan);
    let left_out = plan.unschedulable.iter().filter_map(|entry| {
        let pod = snapshot.pods[snapshot.pod_id(&entry.pod)?].object.as_ref()?;
        let message = format!("No node is launched for this pod: {}", entry.message);
        Some(EventReason::LeftOut(entry.reason.clone()).about(Ref::pod(pod), message))
    });
    say_some(left_out, MOST_PODS_A_CYCLE, POD_PAUSE, draft);
}

/// Tells each node that is wasteful or due to go why it stays.
pub fn explain_kept(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let (snapshot, plan) = (cycle.snapshot, &admitted.plan);
    let is_own = |pool: usize| snapshot.pools[pool].left_to_karpenter().is_none();
    let kept = plan.kept.iter().filter_map(|kept| Some((&snapshot.nodes[snapshot.node_id(&kept.node)?], kept)));
    let mut kept: Vec<_> = kept.filter(|(node, _)| node.pool.is_some_and(is_own) && node.leaving.is_none()).collect();
    kept.sort_by_key(|(node, _)| node.disruption_reason.is_none());
    let kept = kept.into_iter().filter_map(|(node, kept)| {
        Some(EventReason::NodeKept.about(Ref::node(node.object.as_ref()?), format!("The node {}", kept.message)))
    });
    say_some(kept, MOST_NODES_A_CYCLE, KEPT_PAUSE, draft);
}

fn say_some(events: impl Iterator<Item = Event>, most: usize, pause: Duration, draft: &mut Draft<'_>) {
    events.map(|event| draft.say(event, pause)).filter(|is_said| *is_said).take(most).for_each(drop);
}
