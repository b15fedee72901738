//! Consolidating beside Karpenter: it launches the NodeClaims that dovetail pins, and drains those that dovetail deletes.

use std::collections::BTreeSet;
use std::time::Duration;

use super::action::{Action, Event, EventReason, NodeEdit, Ref, Subject};
use super::admission::Admitted;
use super::backoff::Pinned;
use super::decision::{Cycle, Draft};
use super::lifecycle::{FIRST_BACKOFF, give_up};
use super::order::claim_of;
use super::release;
use super::stage::{Lifecycle, Managed};
use crate::api::{self, Expression, Labels, Metadata, NodeClaim, Objects, SnapshotHeader, Text, names};
use crate::format::Launch;
use crate::snapshot::stored::{self, Change};
use crate::snapshot::{Circuit, Node, Pool, Snapshot, is_dedicated, offering_key};

/// Karpenter neither provisions nor disrupts while a claim lacks its instance, so one that hangs must go soon.
const TIME_TO_LAUNCH: Duration = Duration::from_mins(1);
/// A claim that dovetail's own write has not shown by then has gone.
const TIME_TO_APPEAR: Duration = Duration::from_secs(5);
/// Karpenter copies all of a claim's annotations to its Node, where these would never be cleared.
const OF_CLAIMS_ONLY: [&str; 2] = [stored::NOMINATED_PODS.key, stored::LAUNCHED_FOR.key];

/// Karpenter resolves the classes, so their own status is believed.
pub fn lay_over(objects: &Objects, header: &mut SnapshotHeader) {
    header.beside_karpenter = api::Flag(true);
    for (name, class) in &objects.node_classes {
        if api::holds(&class.status.conditions, "Ready") != Some(true) {
            header.unready_classes.insert(name.clone(), "is not Ready".into());
        }
    }
}

/// Pending pods and nodes that must go are Karpenter's to launch for. No step begins until it has.
pub fn leave_provisioning(snapshot: &Snapshot, admitted: &mut Admitted<'_>) {
    let moved = admitted.plan.evictions.iter().filter(|eviction| !eviction.reason.is_forced());
    let moved: BTreeSet<Text> = moved.map(|eviction| eviction.pod.clone()).collect();
    let is_own = |launch: &Launch| !launch.pods.is_empty() && launch.pods.iter().all(|pod| moved.contains(pod));
    if !admitted.plan.node_claims.iter().all(is_own) {
        admitted.begin_nothing(snapshot);
        admitted.plan.to_mut().node_claims.retain(is_own);
    }
}

/// Karpenter copies nothing from the pool to such a claim, and checks nothing against it.
pub fn pinned_claim(cycle: &Cycle<'_>, pool: &Pool, launch: &Launch, circuit: Option<Circuit>) -> NodeClaim {
    let mut claim = claim_of(pool, launch, circuit);
    let custom = pool.custom_keys();
    let is_of_pool = |key: &Text| custom.contains(key) || *key == names::NODE_POOL || *key == names::NODE_CLASS;
    let is_pinned = |key: &Text| {
        let always = [names::INSTANCE_TYPE, names::ZONE, names::CAPACITY_TYPE, names::RESERVATION_ID, names::PARTITION];
        always.contains(&key.as_str()) || (*key == names::TENANCY && is_dedicated(&*launch.labels))
    };
    let labels = || launch.labels.iter().map(|(key, value)| (key.clone(), value.clone()));
    let pinned = labels().filter(|(key, _)| is_pinned(key) || is_of_pool(key));
    claim.spec.requirements = pinned.map(|(key, value)| Expression::one_of(&key, [value])).collect();
    let of_template = Labels::clone(&pool.object.spec.template.metadata.labels);
    claim.metadata.labels = labels().filter(|(key, _)| is_of_pool(key)).chain(of_template).collect::<Labels>().into();

    let annotations = &mut claim.metadata.annotations;
    for key in [names::POOL_HASH, names::POOL_HASH_VERSION] {
        annotations.extend(pool.object.metadata.annotation(key).map(|value| (key.into(), value.into())));
    }
    if annotations.get(names::DO_NOT_DISRUPT).is_none_or(|value| *value != "true") {
        let guard = [(names::DO_NOT_DISRUPT.into(), Some("true".into())), stored::GUARDED_SINCE.set(&cycle.now)];
        annotations.extend(guard.into_iter().filter_map(|(key, value)| Some((key, value?))));
    }
    claim
}

pub fn expect_launch(cycle: &Cycle<'_>, launch: &Launch, draft: &mut Draft<'_>) {
    let offering = offering_key(&launch.instance_type, &launch.zone, launch.capacity_type.as_str());
    draft
        .state()
        .pinned
        .insert(launch.name.clone(), Pinned { pool: launch.node_pool.clone(), offering, since: cycle.now });
}

/// Karpenter deletes a claim that finds no capacity or never joins, and only its absence tells of that.
pub fn follow_launches(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    for (name, Pinned { pool, offering, since }) in draft.state().pinned.clone() {
        let found = cycle.managed.iter().find(|one| one.claim.metadata.name == name);
        let is_on_its_way = cycle.recent.any_in_flight(|subject| *subject == Subject::NewClaim(name.clone()));
        let has_failed = match found {
            Some(one) if !one.node.booting => false,
            Some(one) if one.is_terminating() => true,
            Some(one) => {
                if matches!(one.lifecycle, Lifecycle::Requested { .. })
                    && draft.has_lasted(one.created(), TIME_TO_LAUNCH)
                {
                    let why = "Karpenter has not launched it, and does nothing else while it waits";
                    give_up(cycle, one, EventReason::LaunchFailed, why, Some(FIRST_BACKOFF), draft);
                }
                continue;
            }
            None if is_on_its_way || !draft.has_lasted(since, TIME_TO_APPEAR) => continue,
            None => true,
        };
        draft.state().pinned.remove(&name);
        if has_failed {
            if let Some(pool) = cycle.snapshot.pool_named(&pool) {
                let message =
                    format!("Karpenter did not launch NodeClaim {name}, so {offering} is avoided for a while");
                draft.say(
                    EventReason::LaunchFailed.about(Ref::new(api::NODE_POOL, &pool.object.metadata), message),
                    Duration::ZERO,
                );
            }
            draft.state().mark_unavailable(offering, "Karpenter could not launch it", cycle.now);
        }
    }
}

/// What takes dovetail's `do-not-disrupt` off, if it is there.
pub fn unguard(object: &Metadata) -> Vec<Change> {
    let both = || vec![(names::DO_NOT_DISRUPT.into(), None), stored::GUARDED_SINCE.clear()];
    if stored::GUARDED_SINCE.is_on(object) { both() } else { Vec::new() }
}

/// Karpenter would remove a new node as empty, so it is guarded for as long as its step lasts.
pub fn tidy(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let is_stepping = cycle.snapshot.nodes.iter().any(Node::is_in_step);
    for one in cycle.managed.iter().filter(|one| !one.is_terminating()) {
        let since = one.node.holders().find_map(|object| stored::GUARDED_SINCE.or_long_ago(object));
        let is_awaited = one.node.booting || is_stepping || stored::NOMINATED_PODS.is_on(&one.claim.metadata);
        let is_over = since.is_some_and(|since| !is_awaited || draft.has_lasted(since, cycle.config.step_timeout()));
        draft.act(Subject::Claim(one.uid()), tidying(one, is_over));
    }
}

fn tidying(one: &Managed<'_>, lifts_guard: bool) -> Vec<Action> {
    let lifted = |object: &Metadata| if lifts_guard { unguard(object) } else { Vec::new() };
    let of_node = one.object.and_then(|node| {
        let copies = OF_CLAIMS_ONLY.into_iter().filter(|key| node.metadata.annotation(key).is_some());
        let annotations: Vec<Change> = copies.map(|key| (key.into(), None)).chain(lifted(&node.metadata)).collect();
        (!annotations.is_empty())
            .then(|| Action::EditNode(Ref::node(node), NodeEdit { annotations, ..NodeEdit::default() }))
    });
    let of_claim = Some(lifted(&one.claim.metadata)).filter(|changes| !changes.is_empty());
    of_node.into_iter().chain(of_claim.map(|changes| Action::Annotate(Ref::claim(one.claim), changes))).collect()
}

/// Tells each NodePool what keeps dovetail or Karpenter from looking after it.
pub fn warn_pools(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let claims = cycle.managed.iter().map(|one| &one.claim.metadata);
    let unhashed = claims.filter(|claim| release::is_unhashed(claim, names::POOL_HASH));
    let unhashed: BTreeSet<_> = unhashed.filter_map(|claim| claim.label(names::NODE_POOL)).collect();
    for pool in &cycle.snapshot.pools {
        let mut say = |reason: EventReason, message: String| {
            draft.say(reason.about(Ref::new(api::NODE_POOL, &pool.object.metadata), message), Event::REPEAT);
        };
        if unhashed.contains(pool.name.as_str()) {
            let message = "Karpenter cannot see drift on the nodes that dovetail launched; run `dovetail release` once";
            say(EventReason::ReleaseNeeded, message.into());
        }
        if let Some(why) = pool.left_to_karpenter().filter(|why| why.is_refusal()) {
            say(EventReason::ConsolidationRefused, format!("dovetail does not consolidate it: {why}"));
        }
    }
}
