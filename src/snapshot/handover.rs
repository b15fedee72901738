//! Whether a NodePool has handed its consolidation over from Karpenter to dovetail.

use std::sync::Arc;

use super::disruption::Reason;
use crate::api::{Budget, NodePool, Text, names};

/// Why dovetail leaves a pool to Karpenter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LeftToKarpenter {
    #[error("it lacks the annotation {}: \"true\"", names::CONSOLIDATE)]
    NotOptedIn,
    #[error("its annotation {} is neither \"true\" nor \"false\"", names::CONSOLIDATE)]
    Unclear,
    #[error("it is static")]
    Static,
    #[error(
        "Karpenter still consolidates it, and the two would undo each other's work; add the budget \
         {{nodes: \"0\", reasons: [Underutilized]}} to spec.disruption.budgets"
    )]
    StillConsolidated,
    #[error("Karpenter has yet to give it its annotation {}; is Karpenter running?", names::POOL_HASH)]
    Unseen,
}

impl LeftToKarpenter {
    pub fn of(pool: &NodePool) -> Option<Self> {
        let policy = &pool.spec.disruption;
        let never = policy.consolidate_after.as_ref().is_some_and(|period| period.length().is_none());
        let is_off = never
            || policy.consolidation_policy == crate::api::names::WHEN_EMPTY
            || policy.budgets.iter().flatten().any(is_switch);
        let is_frozen = policy.budgets.iter().flatten().any(|budget| budget.reasons.is_empty() && allows_none(budget));
        match pool.metadata.annotation(names::CONSOLIDATE) {
            None | Some("false") => Some(Self::NotOptedIn),
            Some("true") if pool.spec.replicas.is_some() => Some(Self::Static),
            Some("true") if !is_off && !is_frozen => Some(Self::StillConsolidated),
            Some("true") => pool.metadata.annotation(names::POOL_HASH).is_none().then_some(Self::Unseen),
            Some(_) => Some(Self::Unclear),
        }
    }

    /// Whether its owner has asked for dovetail, and must be told.
    pub fn is_refusal(self) -> bool {
        self != Self::NotOptedIn
    }
}

fn names_underutilized(reason: &Text) -> bool {
    Reason::parse(reason) == Some(Reason::Underutilized)
}

fn allows_none(budget: &Budget) -> bool {
    budget.schedule.is_empty() && budget.nodes.as_ref().is_some_and(|nodes| nodes.of(1) == Some(0))
}

fn is_switch(budget: &Budget) -> bool {
    allows_none(budget) && budget.reasons.iter().any(names_underutilized)
}

/// What switches Karpenter's consolidation off does not hold for dovetail in a pool that has opted in, in any scope.
pub fn as_meant_for_dovetail(mut pool: Arc<NodePool>) -> Arc<NodePool> {
    if pool.metadata.annotation(names::CONSOLIDATE) != Some("true") {
        return pool;
    }
    let policy = &mut Arc::make_mut(&mut pool).spec.disruption;
    if policy.consolidation_policy == crate::api::names::WHEN_EMPTY {
        policy.consolidation_policy = Text::default();
    }
    if let Some(budgets) = policy.budgets.as_mut().filter(|budgets| budgets.iter().any(is_switch)) {
        budgets.retain_mut(|budget| {
            let was_switch = is_switch(budget);
            budget.reasons.retain(|reason| !was_switch || !names_underutilized(reason));
            !was_switch || !budget.reasons.is_empty()
        });
        let paces = |budget: &Budget| {
            budget.schedule.is_empty() && (budget.reasons.is_empty() || budget.reasons.iter().any(names_underutilized))
        };
        if !budgets.iter().any(paces) {
            budgets.push(Budget { reasons: vec![Reason::Underutilized.to_string().into()], ..Budget::default() });
        }
    }
    pool
}
