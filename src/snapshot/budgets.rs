//! NodePool disruption budgets and PodDisruptionBudgets.

use std::collections::{BTreeMap, BTreeSet};

use croner::Cron;
use croner::parser::CronParser;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::directory::Directory;
use super::disruption::Reason;
use super::nodes::{Node, NodeId};
use super::pods::{Phase, Pod, Role};
use super::pool::{Pool, PoolId};
use super::selector::Selector;
use super::surge::Surge;
use super::template::{PodQuery, TemplateId};
use crate::api::{Budget, Objects, Share, Text};

/// How many more of a pool's nodes may go for some reasons.
#[derive(Clone, Debug)]
pub struct AllowedDisruptions {
    pub pool: PoolId,
    /// Empty for all.
    reasons: Vec<Text>,
    pub nodes: usize,
    /// What it is worked out from: the budget, if that can be read, and the pool's nodes.
    basis: (Option<Share>, usize),
}

impl AllowedDisruptions {
    /// What it will allow once no node is going and the pool has this many more.
    pub fn after(&self, growth: isize) -> usize {
        let (share, members) = &self.basis;
        share.as_ref().and_then(|share| share.of(members.saturating_add_signed(growth))).unwrap_or(0)
    }

    pub fn counts(&self, reason: Reason) -> bool {
        // A misspelt reason may have meant any.
        let names_it = |name: &Text| Reason::parse(name).is_none_or(|named| named == reason);
        !reason.is_forced() && (self.reasons.is_empty() || self.reasons.iter().any(names_it))
    }
}

/// As Karpenter reads it, `0/30` too.
fn schedule(budget: &Budget) -> Option<Cron> {
    CronParser::builder().sloppy_ranges(true).build().parse(&budget.schedule).ok()
}

pub fn is_readable(budget: &Budget) -> bool {
    let has_window = schedule(budget).is_some() && budget.duration.as_ref().is_some_and(|d| d.length().is_some());
    budget.nodes.as_ref().is_none_or(|nodes| nodes.of(0).is_some()) && (budget.schedule.is_empty() || has_window)
}

fn is_active(budget: &Budget, now: Timestamp) -> bool {
    let fired = || schedule(budget)?.find_previous_occurrence(&now.to_zoned_datetime(TimeZone::UTC), true).ok();
    let length = budget.duration.as_ref().and_then(|period| period.length());
    budget.schedule.is_empty()
        || fired().zip(length).is_some_and(|(fired, length)| super::age(fired.timestamp(), now) < length)
}

/// The budgets in force now. Nodes that are already down or going have used up their part.
pub fn allowed_disruptions(pools: &[Pool], nodes: &[Node], now: Timestamp) -> Vec<AllowedDisruptions> {
    let (default, default_share) = ([Budget::default()], Share("10%".into()));
    let mut found = Vec::new();
    for (id, pool) in pools.iter().enumerate() {
        let members: Vec<&Node> = nodes.iter().filter(|node| node.pool == Some(id) && !node.booting).collect();
        let is_going = |node: &Node| node.deleting || node.leaving.is_some() || node.is_disrupted_by_another();
        let disrupted = members.iter().filter(|node| is_going(node) || !node.ready).count();
        for budget in pool.object.spec.disruption.budgets.as_deref().unwrap_or(&default) {
            let share = Some(budget.nodes.as_ref().unwrap_or(&default_share)).filter(|_| is_readable(budget));
            let size = share.and_then(|share| share.of(members.len()));
            if size.is_none() || is_active(budget, now) {
                found.push(AllowedDisruptions {
                    pool: id,
                    reasons: budget.reasons.clone(),
                    nodes: size.unwrap_or(0).saturating_sub(disrupted),
                    basis: (share.cloned(), members.len()),
                });
            }
        }
    }
    found
}

#[derive(Clone, Debug)]
struct PodBudget {
    /// Its place among all of them.
    id: usize,
    name: Text,
    disruptions_allowed: usize,
    frees_unready: bool,
    /// It has the Ready pods that it asks for, so one more earns it a disruption.
    is_met: bool,
    /// It asks for a number of pods, however few are wanted.
    is_absolute: bool,
}

/// A PodDisruptionBudget that a DaemonSet's pods use up for good, since those of a removed node get no successors.
#[derive(Clone, Debug)]
pub struct DaemonBudget {
    pub name: Text,
    pub nodes: BTreeSet<NodeId>,
    allowed: usize,
}

impl DaemonBudget {
    /// How many more of its nodes may go.
    pub fn left(&self, is_gone: impl Fn(NodeId) -> bool) -> usize {
        self.allowed.saturating_sub(self.nodes.iter().filter(|node| is_gone(**node)).count())
    }
}

/// The PodDisruptionBudgets that cover each template.
#[derive(Clone, Debug, Default)]
pub struct PodBudgets(FxHashMap<TemplateId, Vec<PodBudget>>);

impl PodBudgets {
    pub fn read(objects: &Objects, templates: &Directory, pods: &[Pod]) -> Self {
        let mut counts = vec![(0, 0); templates.all().len()];
        for pod in pods.iter().filter(|pod| pod.phase != Phase::Terminating) {
            counts[pod.template].0 += 1;
            counts[pod.template].1 += usize::from(pod.ready);
        }
        let mut covering: FxHashMap<TemplateId, Vec<PodBudget>> = FxHashMap::default();
        for (id, object) in objects.disruption_budgets.values().enumerate() {
            let (spec, namespaces) = (&object.spec, [object.metadata.namespace.clone()].into());
            let covered = templates.matching(&PodQuery {
                selector: Selector::of(spec.selector.as_ref()),
                namespaces,
                namespace_selector: None,
            });
            let (all, ready) =
                covered.iter().fold((0, 0), |(all, ready), id| (all + counts[*id].0, ready + counts[*id].1));
            let needed = match (&spec.max_unavailable, &spec.min_available) {
                (Some(most), _) => all - most.of(all).unwrap_or(0).min(all),
                (None, least) => least.as_ref().map_or(0, |least| least.of(all).unwrap_or(all)),
            };
            let budget = PodBudget {
                name: object.metadata.name.clone(),
                id,
                disruptions_allowed: object
                    .status
                    .disruptions_allowed
                    .map_or(ready.saturating_sub(needed), |allowed| allowed.0.max(0) as usize),
                is_met: ready >= needed,
                frees_unready: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
                is_absolute: spec.min_available.as_ref().is_some_and(|least| least.of(0).is_some_and(|pods| pods > 0)),
            };
            covered.into_iter().for_each(|id| covering.entry(id).or_default().push(budget.clone()));
        }
        Self(covering)
    }

    /// The pods must know their nodes.
    pub(super) fn of_daemons(&self, pods: &[Pod], templates: &Directory) -> Vec<DaemonBudget> {
        let mut found: BTreeMap<usize, DaemonBudget> = BTreeMap::new();
        let covered = pods.iter().filter(|pod| matches!(pod.role, Role::Daemon(_)) && self.cover(pod));
        for pod in covered.filter(|pod| pod.is_drained(&templates[pod.template])) {
            for budget in self.counting(pod).filter(|budget| budget.is_absolute) {
                let (name, allowed) = (budget.name.clone(), budget.disruptions_allowed);
                let entry = found.entry(budget.id).or_insert(DaemonBudget { name, nodes: BTreeSet::new(), allowed });
                entry.nodes.extend(pod.node);
            }
        }
        found.into_values().collect()
    }

    pub fn cover(&self, pod: &Pod) -> bool {
        self.0.contains_key(&pod.template)
    }

    /// The Eviction API refuses such a pod outright.
    pub fn are_several(&self, pod: &Pod) -> bool {
        self.0.get(&pod.template).is_some_and(|budgets| budgets.len() > 1)
    }

    /// A budget that allows any disruption only paces evictions, so it is no objection.
    pub fn exhausted(&self, pod: &Pod) -> Option<String> {
        let budget = self.counting(pod).find(|budget| budget.disruptions_allowed == 0)?;
        let refusal = match pod.surge.as_deref() {
            Some(Surge::Refused { why, .. }) => format!(", and its successor cannot start first: {why}"),
            _ => String::new(),
        };
        Some(format!("is under PodDisruptionBudget {}, which allows no disruption{refusal}", budget.name))
    }

    /// The names of those that keep the pod from being evicted at all.
    pub fn blocking(&self, pod: &Pod) -> impl Iterator<Item = &Text> {
        let are_several = self.are_several(pod);
        self.counting(pod)
            .filter(move |budget| are_several || budget.disruptions_allowed == 0)
            .map(|budget| &budget.name)
    }

    fn counting(&self, pod: &Pod) -> impl Iterator<Item = &PodBudget> {
        let is_exempt =
            |budget: &PodBudget| if pod.ready { pod.surges() && budget.is_met } else { budget.frees_unready };
        self.0.get(&pod.template).into_iter().flatten().filter(move |budget| !is_exempt(budget))
    }

    pub fn tally(&self) -> Tally<'_> {
        Tally { budgets: self, taken: FxHashMap::default() }
    }
}

/// Counts evictions that are to be made together against their PodDisruptionBudgets.
pub struct Tally<'a> {
    budgets: &'a PodBudgets,
    taken: FxHashMap<usize, usize>,
}

impl<'a> Tally<'a> {
    /// Fails with the name of a budget that has no disruption left for it.
    pub fn take(&mut self, pod: &Pod) -> Result<(), &'a Text> {
        for budget in self.budgets.counting(pod) {
            let taken = self.taken.entry(budget.id).or_default();
            if *taken >= budget.disruptions_allowed {
                return Err(&budget.name);
            }
            *taken += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scheduled_budget_holds_from_its_start_until_just_before_its_end() {
        let budget: Budget = serde_json::from_str(r#"{"schedule": "0 9 * * mon-fri", "duration": "8h"}"#).unwrap();
        for (time, active) in [
            ("2026-01-05T08:59:59Z", false),
            ("2026-01-05T09:00:00Z", true),
            ("2026-01-05T16:59:59Z", true),
            ("2026-01-05T17:00:00Z", false),
            ("2026-01-04T10:00:00Z", false),
        ] {
            assert_eq!(is_active(&budget, time.parse().unwrap()), active, "{time}");
        }
    }
}
