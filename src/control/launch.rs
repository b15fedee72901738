//! From a NodeClaim to its instance. The claim's UID makes the client token, so sending again never launches a second.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::action::{Action, EventReason, Ref, Subject};
use super::decision::{Cycle, Draft};
use super::lifecycle::{self, give_up};
use super::order::{claim_labels, labels_as};
use super::patch::with_conditions;
use super::reply::{LaunchReply, Launched, NO_CAPACITY, Shortage};
use super::stage::{Lifecycle, Managed};
use crate::api::{self, Labels, Text, names};
use crate::render::{counted, price};
use crate::snapshot::stored::{self, LaunchOrder};
use crate::snapshot::{Pool, is_dedicated, quota_key};

const LAUNCH_TIMEOUT: Duration = Duration::from_mins(5);
/// The first wait after a launch that failed for another reason than capacity. A new instance profile needs about this long.
const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(20);
/// With so many refused, the cause may well not be the type, so the pool backs off too.
const MOST_REFUSALS: usize = 60;
const QUOTA_PAUSE: Duration = Duration::from_mins(3);

pub fn send_requested(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    draft.state().forget_refusals(cycle.snapshot);
    if cycle.world.cluster_uid().is_none() || cycle.world.readings.catalog.is_awaited() {
        return;
    }
    let is_created = |one: &&Managed<'_>| {
        !cycle
            .recent
            .any_in_flight(|subject| matches!(subject, Subject::NewClaim(name) if *name == one.claim.metadata.name))
    };
    for one in
        cycle.managed.iter().filter(|one| matches!(one.lifecycle, Lifecycle::Requested { .. })).filter(is_created)
    {
        send(cycle, one, draft);
    }
}

fn send(cycle: &Cycle<'_>, one: &Managed<'_>, draft: &mut Draft<'_>) {
    let (subject, sends) = (Subject::Claim(one.uid()), cycle.recent.sends(one.claim));
    if !draft.is_free(&subject) {
        return;
    }
    let order = stored::LAUNCH.read(&one.claim.metadata);
    let sent = sends.filter(|sends| order.as_ref().is_some_and(|order| order.retries == sends.retries));
    let reply = sent.and_then(|sends| sends.reply.as_ref());
    let tagged = one.instance().map(|instance| Launched {
        id: instance.id.clone(),
        instance_type: instance.instance_type.clone(),
        zone: instance.zone.clone(),
    });
    if let Some((reply, order)) = reply.zip(order.as_ref()).filter(|_| !one.is_terminating()) {
        reply.shortages.iter().for_each(|(shortage, code)| set_aside(cycle, one, order, shortage, code, draft));
    }
    match (reply.and_then(|reply| reply.instance.clone()).or(tagged), order, reply) {
        // Termination goes by the ID, which outlasts the tags.
        (Some(launched), ..) if one.is_terminating() => {
            let provider_id = provider_id(&launched);
            draft.act(subject, [Action::SetStatus(Ref::claim(one.claim), json!({"providerID": provider_id}))]);
        }
        _ if one.is_terminating() => {}
        (_, None, _) => {
            give_up(
                cycle,
                one,
                EventReason::LaunchFailed,
                "dovetail launches only the NodeClaims that it made",
                None,
                draft,
            );
        }
        (Some(launched), Some(order), _) => _ = draft.act(subject, record(cycle, one, &order, &launched)),
        // A token keeps its answer, so a retry needs another. That is on record before it is sent.
        (None, Some(order), Some(reply)) if reply.passing.is_some() && reply.faults.is_empty() => {
            let pause = FIRST_RETRY.saturating_mul(2u32.saturating_pow(order.retries)).min(LONGEST_RETRY);
            let retry = stored::LAUNCH.set(&LaunchOrder { retries: order.retries + 1, ..order });
            draft.act_then_rest(subject, [Action::Annotate(Ref::claim(one.claim), vec![retry])], pause);
        }
        (None, Some(_), Some(reply)) => drop_refused(cycle, one, reply, draft),
        (None, Some(_), None) if draft.has_lasted(one.created(), LAUNCH_TIMEOUT) => {
            let cause =
                sends.and_then(|sends| sends.last_error.as_ref()).map(|why| format!(": {why}")).unwrap_or_default();
            let why = format!("It was not launched within {}{cause}", humantime::format_duration(LAUNCH_TIMEOUT));
            give_up(cycle, one, EventReason::LaunchFailed, &why, Some(lifecycle::FIRST_BACKOFF), draft);
        }
        (None, Some(order), None) => _ = draft.act(subject, [Action::Launch(Ref::claim(one.claim), order.into())]),
    }
}

fn set_aside(
    cycle: &Cycle<'_>,
    one: &Managed<'_>,
    order: &LaunchOrder,
    shortage: &Shortage,
    code: &str,
    draft: &mut Draft<'_>,
) {
    let (snapshot, catalog) = (cycle.snapshot, &cycle.snapshot.market.catalog);
    let is_confined = |pool: &&Pool| pool.placement_group.is_some() || is_dedicated(&*one.claim.metadata.labels);
    let confined = snapshot.pool_named(one.pool_name()).filter(is_confined).filter(|_| code == NO_CAPACITY);
    match shortage {
        Shortage::Capacity(offering) if let Some(pool) = confined => {
            draft.state().mark_unavailable_to(pool, offering, code, cycle.now)
        }
        Shortage::Capacity(offering) => draft.state().mark_unavailable(offering.clone(), code, cycle.now),
        Shortage::Refusal(offering) => {
            if let Some(pool) = snapshot.pool_named(one.pool_name()) {
                draft.state().mark_refused(pool, offering, code, cycle.now);
            }
        }
        Shortage::Quota(instance_type) => {
            let Some(kind) = catalog.position(instance_type).map(|position| &catalog.instance_types[position]) else {
                return;
            };
            let (class, capacity_type) = (kind.quota_class(), order.capacity_type);
            draft.state().mark_unavailable(quota_key(class, kind.vcpus, capacity_type), code, cycle.now);
            let message = format!(
                "The account's vCPU quota for {capacity_type} {} instances is reached, so the sizes that it refuses are set aside. \
                 Raise {} in Service Quotas",
                class.name,
                class.code(capacity_type)
            );
            if let Some(pool) = snapshot.pool_named(one.pool_name()) {
                let event = EventReason::QuotaExceeded.about(Ref::new(api::NODE_POOL, &pool.object.metadata), message);
                let quota = format!("{}/{}", pool.name, class.code(capacity_type)).into();
                draft.act_then_rest(
                    Subject::Event(quota, EventReason::QuotaExceeded),
                    [Action::Say(event)],
                    QUOTA_PAUSE,
                );
            }
        }
    }
}

/// The claim is only deleted here. Termination keeps it for as long as an earlier send may have launched something.
fn drop_refused(cycle: &Cycle<'_>, one: &Managed<'_>, reply: &LaunchReply, draft: &mut Draft<'_>) {
    let pool = one.pool_name();
    draft.state().note_failed_launch(pool, cycle.now);
    let event = match reply.shortages.first().filter(|_| reply.faults.is_empty()) {
        Some((Shortage::Capacity(offering), code)) => Some((
            EventReason::InsufficientCapacity,
            format!("EC2 has no capacity ({code}), so {offering} is set aside and the pods are planned again"),
        )),
        Some((Shortage::Refusal(offering), code)) => {
            let why = reply.refusal.as_ref().unwrap_or(code);
            if draft.state().count_refused(pool, cycle.now) > MOST_REFUSALS {
                fail_pool(cycle, pool, &format!("EC2 refuses one instance type after another: {why}"), draft);
            }
            Some((
                EventReason::LaunchFailed,
                format!("EC2 or a policy refuses {offering}, so it is set aside and the pods are planned again: {why}"),
            ))
        }
        // Its pool has one Event for all such claims.
        Some((Shortage::Quota(_), _)) => None,
        None => {
            let why =
                reply.faults.first().map_or("CreateFleet returned neither an instance nor an error", String::as_str);
            fail_pool(cycle, pool, why, draft);
            None
        }
    };
    match event {
        Some((reason, why)) => give_up(cycle, one, reason, &why, None, draft),
        None => {
            _ = draft.act(Subject::Failure(one.uid()), [Action::SaveState, Action::DeleteClaim(Ref::claim(one.claim))])
        }
    }
}

/// Makes the pool back off, and says why.
pub fn fail_pool(cycle: &Cycle<'_>, name: &str, why: &str, draft: &mut Draft<'_>) {
    if draft.state().is_backing_off(name, cycle.now) {
        return;
    }
    draft.state().back_off_pool(name, FIRST_BACKOFF, why, cycle.now);
    if let Some(pool) = cycle.snapshot.pool_named(name) {
        draft
            .say(EventReason::LaunchFailed.about(Ref::new(api::NODE_POOL, &pool.object.metadata), why), Duration::ZERO);
    }
}

fn provider_id(Launched { id, zone, .. }: &Launched) -> String {
    format!("aws:///{zone}/{id}")
}

/// Labels come first: until the status names the instance, a later cycle does all of this again.
fn record(cycle: &Cycle<'_>, one: &Managed<'_>, order: &LaunchOrder, launched: &Launched) -> Vec<Action> {
    let Launched { id, instance_type, zone } = launched;
    let (snapshot, claim, old) = (cycle.snapshot, Ref::claim(one.claim), &one.claim.metadata.labels);
    let image = order.choices.iter().find(|choice| choice.instance_type == *instance_type).map(|choice| &choice.image);
    let conditions = [("Launched", true, ""), ("Ready", false, "its Node has not joined yet")];
    let mut status = json!({"providerID": provider_id(launched), "imageID": image});
    if let Some(conditions) = with_conditions(&one.claim.status.conditions, &conditions, cycle.now) {
        status["conditions"] = conditions;
    }
    let (mut actions, mut cost) = (Vec::new(), String::new());
    let mut placed = Labels::clone(old);
    placed.insert(names::ZONE.into(), zone.clone());
    if let Some(pool) = snapshot.pool_named(one.pool_name())
        && let Some((position, labels)) = labels_as(snapshot, pool, &placed, instance_type)
    {
        if old.get(names::INSTANCE_TYPE) != Some(instance_type) || old.get(names::ZONE) != Some(zone) {
            let of_type = old.keys().filter(|key| names::is_of_type(key));
            let mut changes: BTreeMap<Text, Option<Text>> = of_type.map(|key| (key.clone(), None)).collect();
            changes.extend(claim_labels(labels.known()).into_iter().map(|(key, value)| (key, Some(value))));
            actions.push(Action::Label(claim.clone(), changes.into_iter().collect()));
        }
        let size = snapshot.market.fitting(pool, position, &labels, snapshot.daemons()).size;
        (status["capacity"], status["allocatable"]) =
            (json!(size.capacity.quantities()), json!(size.allocatable.quantities()));
        let kind = &snapshot.market.catalog.instance_types[position];
        if let Some(hourly) = snapshot.market.price(kind, zone, order.capacity_type, &labels) {
            cost = format!(" at {} an hour", price(hourly));
        }
    }
    let pods = counted(stored::NOMINATED_PODS.read(&one.claim.metadata).map_or(0, |pods| pods.len()), "pod");
    let message = format!("Launched {id}, {} {instance_type} in {zone}{cost}, for {pods}", order.capacity_type);
    actions.push(Action::RecordLaunch(claim.clone(), order.capacity_type, status));
    actions.push(Action::Say(EventReason::Launched.about(claim, message)));
    actions
}
