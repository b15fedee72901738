//! Which nodes must go, which may go to save money, and why the others stay.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::Outcome;
use super::under_way::hindrance;
use super::{Kept, Options, Round, Strategy, survival};
use crate::api::{self, CPU, MEMORY};
use crate::explain;
use crate::formulate::SolveRequest;
use crate::snapshot::{AllowedDisruptions, Node, NodeId, PodId, Reason, Snapshot, Unresolved, age, stored};

/// A node whose pods ask for less than this share of both its cpu and its memory is worth a word if it stays.
const WASTEFUL: f64 = 0.5;
const BUDGET_IS_USED_UP: &str = "its NodePool's disruption budget is used up";

/// Why an expired node stays for now, if so. Nodes that were launched together expire together, and would take their
/// pods down with them.
fn reprieve(snapshot: &Snapshot, node: &Node) -> Option<String> {
    let pool = &snapshot.pools[node.pool?];
    let must_stay = |pod: &PodId| Some(format!("pod {} {}", snapshot.pods[*pod].key, snapshot.expiry_objection(*pod)?));
    if let Some(why) = node.pods.iter().find_map(must_stay).filter(|_| !node.has_deadline()) {
        return Some(format!("{why}, and no terminationGracePeriod overrides that"));
    }
    let why = match pool.unusable.as_ref().filter(|_| snapshot.is_live) {
        Some(why) => format!("its NodePool can launch nothing: {why}"),
        None => pool.is_failing.then(|| "its NodePool's launches are failing".to_owned())?,
    };
    (!snapshot.is_empty(node)).then_some(why)
}

/// The nodes that go whatever they cost, and what is then left of the budgets.
pub fn due(
    snapshot: &Snapshot,
    options: &Options,
    spared: &BTreeSet<NodeId>,
) -> (BTreeMap<NodeId, Reason>, Vec<AllowedDisruptions>) {
    let mut allowed_disruptions =
        if options.ignore_budgets { Vec::new() } else { snapshot.allowed_disruptions.clone() };
    let mut gone = BTreeMap::new();
    let is_free = |id: NodeId, why: Reason| {
        let node = &snapshot.nodes[id];
        !spared.contains(&id)
            && !node.is_in_step()
            && snapshot.removal_objection(node).is_none()
            && snapshot.disruption_halt(node, why).is_none()
    };
    for (id, node) in snapshot.nodes.iter().enumerate() {
        let is_due = |why: &Reason| why.is_forced() && (*why != Reason::Expired || reprieve(snapshot, node).is_none());
        let forced = node.leaving.filter(|why| why.is_forced()).or(node.disruption_reason.filter(is_due));
        let goes_on = |why: &Reason| !spared.contains(&id) && hindrance(snapshot, options, node, *why).is_none();
        gone.extend(forced.or_else(|| node.leaving.filter(goes_on)).map(|why| (id, why)));
    }
    let mut try_remove = |gone: &mut BTreeMap<NodeId, Reason>, id: NodeId, why: Reason| {
        let mut counting: Vec<_> = allowed_disruptions
            .iter_mut()
            .filter(|budget| Some(budget.pool) == snapshot.nodes[id].pool && budget.counts(why))
            .collect();
        let mut of_daemons = snapshot.daemon_budgets.iter().filter(|budget| budget.nodes.contains(&id));
        let goes = !gone.contains_key(&id)
            && is_free(id, why)
            && counting.iter().all(|budget| budget.nodes > 0)
            && of_daemons.all(|budget| budget.left(|node| gone.contains_key(&node)) > 0);
        if goes {
            counting.iter_mut().for_each(|budget| budget.nodes -= 1);
            gone.insert(id, why);
        }
        goes
    };

    let mut order: Vec<NodeId> = (0..snapshot.nodes.len()).filter(|id| !snapshot.nodes[*id].deleting).collect();
    order.sort_by_key(|id| {
        (!snapshot.nodes[*id].booting, !snapshot.is_empty(&snapshot.nodes[*id]), snapshot.nodes[*id].created)
    });
    for (pool, replicas) in snapshot.pools.iter().enumerate().filter_map(|(id, pool)| Some((id, pool.replicas()?))) {
        let members: Vec<NodeId> = order
            .iter()
            .copied()
            .filter(|id| snapshot.nodes[*id].pool == Some(pool) && !gone.contains_key(id))
            .collect();
        let excess = members.len().saturating_sub(replicas);
        members.into_iter().filter(|id| try_remove(&mut gone, *id, Reason::ScaledDown)).take(excess).for_each(drop);
    }
    for id in order.into_iter().filter(|id| snapshot.nodes[*id].disruption_reason == Some(Reason::Drifted)) {
        if snapshot.nodes[id].pool.is_some_and(|pool| snapshot.pools[pool].unusable.is_none()) {
            try_remove(&mut gone, id, Reason::Drifted);
        }
    }
    survival::remove_concentrated(snapshot, options, &mut gone, |gone, id| try_remove(gone, id, Reason::Concentrated));
    (gone, allowed_disruptions)
}

/// For each running node: the reason under which it may be removed to save money, or why not.
pub struct Review<'a> {
    snapshot: &'a Snapshot,
    options: &'a Options,
    verdicts: BTreeMap<NodeId, Result<Reason, String>>,
    /// Nodes that only budgets keep from going together, and the hourly saving.
    pub beyond_budgets: Option<(Vec<NodeId>, f64)>,
    /// No cheaper step exists than the one found.
    pub is_proven: bool,
    /// The time limit ended some search.
    pub is_cut_short: bool,
    /// A step was found, but default resilience would take what it saves.
    pub is_spent_on_resilience: bool,
}

impl<'a> Review<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &'a Options) -> Self {
        let mut review = Self {
            snapshot,
            options,
            verdicts: BTreeMap::new(),
            beyond_budgets: None,
            is_proven: false,
            is_cut_short: false,
            is_spent_on_resilience: false,
        };
        if options.consolidate && options.seek_savings && options.strategy == Strategy::Optimal {
            let stepping: BTreeSet<_> =
                snapshot.nodes.iter().filter(|node| node.is_in_step()).map(|node| node.pool).collect();
            let is_busy = |node: &Node| stepping.contains(&node.pool) || snapshot.awaits_successors_in(node.pool);
            let running = snapshot
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| !node.booting && !node.deleting && node.leaving.is_none());
            review.verdicts = running.map(|(id, node)| (id, review.verdict(node, is_busy(node)))).collect();
        }
        review
    }

    fn verdict(&self, node: &Node, is_busy: bool) -> Result<Reason, String> {
        let snapshot = self.snapshot;
        snapshot.removal_objection(node).map_or(Ok(()), Err)?;
        let pool = &snapshot.pools[node.pool.unwrap_or(0)];
        let (policy, name) = (&pool.object.spec.disruption, &pool.name);
        let reason = if snapshot.is_empty(node) { Reason::Empty } else { Reason::Underutilized };
        snapshot.disruption_halt(node, reason).map_or(Ok(()), Err)?;
        let unknown = snapshot.buffers.iter().find(|buffer| matches!(buffer.units, Err(Unresolved::Unknown(_))));
        unknown.map_or(Ok(()), |buffer| Err(format!("it is not known how much room {} wants", buffer.name())))?;
        let quiet = policy.consolidate_after.as_ref().map(api::Period::length);
        let is_young = node.created.is_some_and(|created| age(created, snapshot.now) < self.options.min_node_age);
        let refusals = [
            (pool.replicas().is_some(), format!("NodePool {name} is static")),
            (quiet == Some(None), format!("NodePool {name} never consolidates")),
            (
                reason != Reason::Empty && policy.consolidation_policy == "WhenEmpty",
                format!("NodePool {name} consolidates only empty nodes"),
            ),
            (reason != Reason::Empty && node.price.is_none(), "the catalog has no price for it".into()),
            (reason != Reason::Empty && is_young, "it is younger than --min-node-age".into()),
            (node.has(&stored::NOMINATED_PODS), "its pods are still landing".into()),
            (
                quiet.flatten().zip(node.last_pod_event()).is_some_and(|(quiet, last)| age(last, snapshot.now) < quiet),
                format!("its pods changed within NodePool {name}'s consolidateAfter"),
            ),
            (is_busy, "another step is under way".into()),
        ];
        refusals.into_iter().find(|(applies, _)| *applies).map_or(Ok(reason), |(_, why)| Err(why))
    }

    pub fn objection(&self, id: NodeId) -> Option<String> {
        let budgets = if self.options.ignore_budgets { &[][..] } else { &self.snapshot.allowed_disruptions };
        match self.verdicts.get(&id) {
            Some(Err(why)) => Some(why.clone()),
            Some(Ok(why)) => self.is_barred(budgets, id, *why).then(|| BUDGET_IS_USED_UP.into()),
            None if !self.options.consolidate => Some("--no-consolidation is set".into()),
            None if self.options.strategy == Strategy::Greedy => Some("--strategy greedy does not consolidate".into()),
            None => self.snapshot.nodes[id].booting.then(|| "it is still starting".into()),
        }
    }

    pub fn has_candidates(&self) -> bool {
        self.verdicts.values().any(Result::is_ok)
    }

    pub fn may_remove(&self, node: NodeId) -> bool {
        self.verdicts.get(&node).is_some_and(Result::is_ok)
    }

    /// Those that may go, given what goes already and what that leaves of the budgets.
    pub fn candidates(&self, request: &'a SolveRequest) -> impl Iterator<Item = (NodeId, Reason)> {
        let receiving: BTreeSet<NodeId> = request.nominated.iter().map(|(_, node)| *node).collect();
        let allowed = self.verdicts.iter().filter_map(|(id, verdict)| Some((*id, *verdict.as_ref().ok()?)));
        allowed.filter(move |(id, why)| {
            !request.gone.contains_key(id)
                && !receiving.contains(id)
                && !self.is_barred(&request.allowed_disruptions, *id, *why)
        })
    }

    fn is_barred(&self, allowed_disruptions: &[AllowedDisruptions], id: NodeId, why: Reason) -> bool {
        allowed_disruptions
            .iter()
            .any(|budget| Some(budget.pool) == self.snapshot.nodes[id].pool && budget.counts(why) && budget.nodes == 0)
    }

    /// What the nodes cost that could have been removed and were not.
    pub fn stake(&self, outcome: &Outcome) -> f64 {
        let kept = self.verdicts.iter().filter(|(id, verdict)| verdict.is_ok() && !outcome.removed.contains_key(id));
        kept.filter_map(|(id, _)| self.snapshot.nodes[*id].price).map(|price| price + self.options.node_cost).sum()
    }

    fn fruitless_search_for(&self, node: &Node) -> String {
        let of_policy = (node.balanced_saving > 0.0).then(|| {
            format!(", and the ${:.4} an hour that its NodePool's policy Balanced asks", node.balanced_saving)
        });
        format!("{}{}", self.fruitless_search(), of_policy.unwrap_or_default())
    }

    fn fruitless_search(&self) -> &'static str {
        if self.is_spent_on_resilience {
            "a cheaper home for its pods would save --min-saving only at the cost of resilience"
        } else if self.is_proven && self.options.minds_bill() {
            "no cheaper home for its pods lowers the bill by --min-saving and --move-cost"
        } else if self.is_proven {
            "no cheaper home for its pods saves --min-saving"
        } else if self.is_cut_short {
            "the time limit ended the search for a cheaper home for its pods"
        } else {
            "the search found no cheaper home for its pods that saves --min-saving"
        }
    }

    pub fn kept(&self, round: &Round) -> Vec<Kept> {
        let (snapshot, outcome) = (self.snapshot, &round.outcome);
        let mut allowed_disruptions =
            if self.options.ignore_budgets { Vec::new() } else { snapshot.allowed_disruptions.clone() };
        for (id, why) in outcome.removed.iter().filter(|(id, _)| snapshot.nodes[**id].leaving.is_none()) {
            let counting = allowed_disruptions
                .iter_mut()
                .filter(|budget| Some(budget.pool) == snapshot.nodes[*id].pool && budget.counts(*why));
            counting.for_each(|budget| budget.nodes = budget.nodes.saturating_sub(1));
        }
        let is_removed = |id: NodeId| outcome.removed.contains_key(&id);
        let used_up: Vec<_> = snapshot.daemon_budgets.iter().filter(|budget| budget.left(is_removed) == 0).collect();
        let over_budget = |id: NodeId, why: Reason| {
            let of_daemons = used_up.iter().find(|budget| budget.nodes.contains(&id));
            let of_daemons = of_daemons.map(|budget| {
                format!("PodDisruptionBudget {} allows no more of a DaemonSet's pods to go", budget.name)
            });
            self.is_barred(&allowed_disruptions, id, why).then(|| BUDGET_IS_USED_UP.to_owned()).or(of_daemons)
        };
        let ties = explain::Ties::new(snapshot);
        let staying = snapshot.nodes.iter().enumerate().filter(|(id, _)| !outcome.removed.contains_key(id));
        let kept = staying.filter_map(|(id, node)| {
            let tied = || ties.tied_pod(id);
            let nowhere = || tied().unwrap_or_else(|| ties.homeless_pods(id));
            let message = if let Some(begun) = node.leaving {
                let why = hindrance(snapshot, self.options, node, begun).or_else(|| round.called_off.clone());
                format!("stays after all, since {}", why.unwrap_or_else(nowhere))
            } else if node.disruption_reason == Some(Reason::Expired) {
                format!("has expired, but {}", reprieve(snapshot, node)?)
            } else if node.disruption_reason == Some(Reason::Drifted) {
                let has_deadline = node.claim.as_ref().is_some_and(|claim| claim.spec.termination_grace_period.is_some());
                let aside = if has_deadline { "; terminationGracePeriod counts only once it is deleted or expires" } else { "" };
                let unusable = || Some(format!("its NodePool can launch nothing: {}", snapshot.pools[node.pool?].unusable.as_ref()?));
                let why = snapshot.removal_objection(node).map(|why| why + aside).or_else(|| snapshot.disruption_halt(node, Reason::Drifted)).or_else(unusable);
                format!("has drifted, but {}", why.or_else(|| over_budget(id, Reason::Drifted)).unwrap_or_else(nowhere))
            } else if let Some((nodes, saving)) = self.beyond_budgets.as_ref().filter(|(nodes, _)| nodes.contains(&id)) {
                format!(
                    "is one of {} whose replacement would save ${saving:.4} an hour, but NodePool budgets do not let so many \
                     go at once",
                    nodes.len()
                )
            } else {
                let verdict = self.verdicts.get(&id)?;
                let added = outcome.added.get(&id).into_iter().flatten();
                let requests = snapshot.requests_of(node.pods.iter().chain(added).copied());
                let used =
                    [CPU, MEMORY].map(|name| requests.get(name) as f64 / node.allocatable.get(name).max(1) as f64);
                let used = Some(used[0].max(used[1])).filter(|used| *used < WASTEFUL)?;
                let why = verdict.clone().map(|why| {
                    tied().or_else(|| over_budget(id, why)).unwrap_or_else(|| self.fruitless_search_for(node))
                });
                format!("is {:.0}% used, but {}", used * 100.0, why.unwrap_or_else(|why| why))
            };
            Some(Kept { node: node.name.clone(), message })
        });
        kept.collect()
    }
}
