//! `Drifted` and `Consolidatable` on NodeClaims. As with Karpenter, each is true or absent.

use serde_json::json;

use super::action::{Action, Ref, Subject};
use super::decision::{Cycle, Draft};
use super::patch::{Verdict, with_verdicts, written};
use super::stage::{Lifecycle, Managed};
use crate::api::{self, Condition, Period, names};
use crate::snapshot::{Pool, Reason};

const DRIFTED: &str = "Drifted";
const CONSOLIDATABLE: &str = "Consolidatable";

pub fn report(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let running = cycle.managed.iter().filter(|one| matches!(one.lifecycle, Lifecycle::Initialized));
    for one in running.filter(|one| one.departure.is_none() && one.claim.is("Initialized")) {
        // While its class is being resolved, nothing is known of a node's drift.
        let Some(pool) = one.node.pool.map(|pool| &cycle.snapshot.pools[pool]).filter(|pool| pool.unusable.is_none())
        else {
            continue;
        };
        let old = &one.claim.status.conditions;
        let has_drifted = match one.node.disruption_reason {
            Some(Reason::Drifted) => true,
            Some(_) => one.claim.is(DRIFTED),
            None => false,
        };
        let wanted =
            [(DRIFTED, names::OWN_DRIFT, has_drifted), (CONSOLIDATABLE, CONSOLIDATABLE, is_quiet(one, pool, draft))];
        let is_right = |condition: &&Condition| {
            wanted.iter().all(|(name, _, holds)| condition.r#type != *name || (*holds && condition.status == "True"))
        };
        let kept: Vec<Condition> = old.iter().filter(is_right).cloned().collect();
        let missing = wanted.iter().filter(|(name, _, holds)| *holds && api::condition(&kept, name).is_none());
        let missing: Vec<_> = missing
            .map(|&(condition, reason, holds)| Verdict { condition, holds, reason: Some(reason), message: "" })
            .collect();
        if kept.len() < old.len() || !missing.is_empty() {
            let conditions = with_verdicts(&kept, &missing, cycle.now).unwrap_or_else(|| written(&kept, cycle.now));
            let status = Action::SetStatus(Ref::claim(one.claim), json!({"conditions": conditions}));
            draft.act(Subject::Claim(one.uid()), [status]);
        }
    }
}

/// Whether its pods have not changed for the pool's `consolidateAfter`.
fn is_quiet(one: &Managed<'_>, pool: &Pool, draft: &mut Draft<'_>) -> bool {
    let wait = pool.object.spec.disruption.consolidate_after.as_ref().map_or(Some(Default::default()), Period::length);
    let times = one.node.last_pod_event().zip(wait).filter(|_| pool.replicas().is_none());
    times.is_some_and(|(last, wait)| draft.has_lasted(last, wait))
}
