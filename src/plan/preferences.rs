//! Which of its preferences a running pod goes without, now or once a plan is carried out.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::outcome::Outcome;
use crate::api::{Taint, Text, names};
use crate::formulate::{NO_PREFERENCES, SolveRequest, active_preferences};
use crate::snapshot::{Labelled, NodeId, Phase, PodId, PodTerm, Preference, Reason, Snapshot};

/// A move need not keep a preference that the pod's present node does not. Otherwise one that cannot be met anywhere
/// would tie the pod to its node for ever.
pub fn give_up_unmet(snapshot: &Snapshot, request: &mut SolveRequest) {
    give_up_unmet_after(snapshot, request, &Outcome::default());
}

/// The same for where the outcome leaves the pods. Returns whether it gave any up.
pub fn give_up_unmet_after(snapshot: &Snapshot, request: &mut SolveRequest, outcome: &Outcome) -> bool {
    // A step under way keeps to the terms on which it was found.
    let begun = request.gone.iter().filter(|(_, why)| why.saves_money() || **why == Reason::DaemonSetDoesNotFit);
    let nodes = request.choices.keys().chain(begun.map(|(node, _)| node));
    let pods = nodes.flat_map(|node| &snapshot.nodes[*node].pods).filter(|pod| snapshot.pods[**pod].is_movable());
    let (mut census, mut any) = (Census::new(snapshot, outcome), false);
    for &pod in pods {
        let level = &mut request.relaxed[pod];
        while *level != NO_PREFERENCES
            && active_preferences(snapshot.template_of(pod), *level).any(|wish| !census.meets(pod, wish))
        {
            (*level, any) = (*level + 1, true);
        }
    }
    any
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    Old(NodeId),
    /// Its place among the outcome's bought nodes.
    New(usize),
}

/// A label's value, or a node where the label is its hostname.
type Domain<'a> = Result<&'a Text, Home>;

struct Census<'a> {
    snapshot: &'a Snapshot,
    outcome: &'a Outcome,
    moved: FxHashMap<PodId, Home>,
    /// By template: the home of each pod that has one.
    homes: Option<Vec<Vec<Home>>>,
    /// By term: the matching pods in each domain.
    counts: FxHashMap<&'a PodTerm, BTreeMap<Domain<'a>, usize>>,
}

impl<'a> Census<'a> {
    fn new(snapshot: &'a Snapshot, outcome: &'a Outcome) -> Self {
        let old = outcome.added.iter().map(|(node, pods)| (Home::Old(*node), pods));
        let new = outcome.bought.iter().enumerate().map(|(index, node)| (Home::New(index), &node.pods));
        let moved = old.chain(new).flat_map(|(home, pods)| pods.iter().map(move |pod| (*pod, home))).collect();
        Self { snapshot, outcome, moved, homes: None, counts: FxHashMap::default() }
    }

    fn home(&self, id: PodId) -> Option<Home> {
        let pod = &self.snapshot.pods[id];
        let stays = |node: &NodeId| pod.phase == Phase::Bound && !self.outcome.removed.contains_key(node);
        self.moved.get(&id).copied().or(pod.node.filter(stays).map(Home::Old))
    }

    fn marks(&self, home: Home) -> (&'a dyn Labelled, &'a [Taint]) {
        let snapshot = self.snapshot;
        match home {
            Home::Old(node) => (&snapshot.nodes[node].labels, &snapshot.nodes[node].taints),
            Home::New(index) => {
                let offering = &snapshot.market.offerings[self.outcome.bought[index].offering];
                (&offering.labels, snapshot.pools[offering.pool].taints())
            }
        }
    }

    fn domain(&self, home: Home, key: &Text) -> Option<Domain<'a>> {
        if *key == names::HOSTNAME { Some(Err(home)) } else { self.marks(home).0.label(key).map(Ok) }
    }

    fn meets(&mut self, pod: PodId, preference: &'a Preference) -> bool {
        let (templates, template) = (&self.snapshot.templates, self.snapshot.pods[pod].template);
        let Some(home) = self.home(pod) else { return true };
        let (labels, taints) = self.marks(home);
        match preference {
            Preference::Node(selector) => selector.selects(labels),
            Preference::Untainted => {
                taints.iter().all(|taint| !taint.is_soft() || taint.is_tolerated(&templates[template].tolerations))
            }
            Preference::Spread(rule) => self.domain(home, &rule.key).is_some(),
            Preference::Near(term) => {
                self.neighbours(home, term) > usize::from(templates.matches(&term.query, template))
            }
            Preference::Apart(term) => {
                let counts_itself = templates.matches(&term.query, template);
                (counts_itself && term.key == names::HOSTNAME)
                    || self.neighbours(home, term) <= usize::from(counts_itself)
            }
        }
    }

    fn neighbours(&mut self, home: Home, term: &'a PodTerm) -> usize {
        let snapshot = self.snapshot;
        if !self.counts.contains_key(term) {
            let homes = self.homes.take().unwrap_or_else(|| {
                let mut homes = vec![Vec::new(); snapshot.templates.all().len()];
                snapshot.pods.iter().enumerate().for_each(|(id, pod)| homes[pod.template].extend(self.home(id)));
                homes
            });
            let mut counts = BTreeMap::new();
            let matching = snapshot.templates.matching(&term.query).into_iter().flat_map(|template| &homes[template]);
            matching
                .filter_map(|home| self.domain(*home, &term.key))
                .for_each(|domain| *counts.entry(domain).or_default() += 1);
            self.counts.insert(term, counts);
            self.homes = Some(homes);
        }
        self.domain(home, &term.key).and_then(|domain| self.counts[term].get(&domain)).copied().unwrap_or(0)
    }
}
