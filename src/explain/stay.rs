//! Why a node's pods cannot leave it.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use crate::api::{Resources, Taint, names, show};
use crate::formulate::{held_by, usage_of};
use crate::snapshot::{Labelled, NodeId, Offering, PodId, Snapshot, TemplateId, admit};

/// What the nodes that accept a pod and have room for it say to it.
#[derive(Clone)]
enum Welcome {
    NoRoom,
    Refused(String),
    Open,
}

pub struct Ties<'a> {
    snapshot: &'a Snapshot,
    /// By node.
    rooms: OnceCell<Vec<Resources>>,
    /// By pool and limit: what its nodes take of it.
    held: Vec<Vec<i64>>,
    /// Only of templates whose pods also keep each other off their own nodes, which is why it holds for them all.
    refusals: RefCell<FxHashMap<TemplateId, String>>,
}

impl<'a> Ties<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let held = snapshot
            .pools
            .iter()
            .enumerate()
            .map(|(id, pool)| pool.limits.iter().map(|(name, _)| held_by(snapshot, id, name, |_| false)).collect());
        Self { snapshot, rooms: OnceCell::new(), held: held.collect(), refusals: RefCell::default() }
    }

    /// A pod that keeps the node, and why. One that no other node could ever take comes first.
    pub fn tied_pod(&self, id: NodeId) -> Option<String> {
        let pods = &self.snapshot.pods;
        let first = |why: &dyn Fn(PodId) -> Option<String>| {
            let mut movable = self.snapshot.nodes[id].pods.iter().filter(|pod| pods[**pod].is_movable());
            movable.find_map(|pod| Some(format!("pod {} {}", pods[*pod].key, why(*pod)?)))
        };
        first(&|pod| self.tie(id, pod)).or_else(|| first(&|pod| self.crowding(id, pod)))
    }

    /// For a node whose pods could each go elsewhere, but not all of them.
    pub fn homeless_pods(&self, id: NodeId) -> String {
        let snapshot = self.snapshot;
        let movable = snapshot.nodes[id].pods.iter().copied().filter(|pod| snapshot.pods[*pod].is_movable());
        let largest = movable.max_by_key(|pod| snapshot.template_of(*pod).requests.get(crate::api::CPU));
        let example =
            largest.map(|pod| format!(", of which {} is the largest,", snapshot.pods[pod].key)).unwrap_or_default();
        let confined = snapshot.nodes[id].pods.iter().map(|pod| &snapshot.pods[*pod]).find_map(|pod| {
            let rule = pod.successor_domains().first()?;
            Some(format!("; under {}, the successor of {} needs {rule}", crate::api::names::SURGE, pod.key))
        });
        let of_group = snapshot.nodes[id].pool.and_then(|pool| snapshot.pools[pool].placement_limits());
        let more = confined.or(of_group.map(|limits| format!("; {limits}"))).unwrap_or_default();
        format!(
            "its pods{example} do not all fit on the other nodes and those that the NodePools' limits and their own rules allow{more}"
        )
    }

    fn others(&self, home: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        let nodes = &self.snapshot.nodes;
        (0..nodes.len()).filter(move |id| *id != home && !nodes[*id].deleting && nodes[*id].takes_moved_pods())
    }

    /// Why no other node, old or new, could take the pod whatever else were on it.
    fn tie(&self, home: NodeId, id: PodId) -> Option<String> {
        let snapshot = self.snapshot;
        let (pod, template) = (&snapshot.pods[id], snapshot.template_of(id));
        if let Some(why) = &template.unplaceable {
            return Some(format!("cannot be planned for: {why}"));
        }
        if let Some(term) = template.affinity.iter().find(|term| snapshot.templates.matching(&term.query).is_empty()) {
            return Some(format!(
                "must share a {} with pods that match {}, and there is none",
                term.key, term.query.selector
            ));
        }
        let others = self.others(home).map(|id| &snapshot.nodes[id]);
        let old = others.map(|node| (&node.labels as &dyn Labelled, &node.taints[..], &node.allocatable));
        let offerings = snapshot.market.offerings.iter();
        let new = offerings.map(|one| (&one.labels as _, snapshot.pools[one.pool].taints(), &one.fitting.room));
        let accepts = |labels: &dyn Labelled, taints: &[Taint]| template.accepts(labels, taints);
        let accepting = old.chain(new).filter(|(labels, taints, _)| accepts(*labels, taints));
        let large_enough = accepting.clone().filter(|(.., room)| template.requests.fits_in(room));
        if large_enough.clone().next().is_none() {
            let unusable = snapshot.nodes[home].pool.and_then(|pool| snapshot.pools[pool].unusable.as_ref());
            return Some(match unusable {
                Some(why) => format!("has no other node, and its NodePool can launch nothing: {why}"),
                None if accepting.clone().next().is_none() => {
                    "accepts no other node, by its selectors and tolerations".into()
                }
                None => "fits on no other node".into(),
            });
        }
        pod.volumes_when_placed().find_map(|(claim, needs)| match &needs.problem {
            Some(problem) => Some(format!("could not start again, since claim {claim} {problem}")),
            None if large_enough.clone().any(|(labels, ..)| admit(&needs.clauses, labels)) => None,
            None => Some(format!("has claim {claim}, which no other node can use")),
        })
    }

    /// Why other pods or a limit leave the pod no place.
    fn crowding(&self, home: NodeId, id: PodId) -> Option<String> {
        let limit = self.limit(home, id);
        let template = self.snapshot.template_of(id);
        if limit.is_none() && template.ports.is_empty() && template.anti_affinity.is_empty() {
            return None;
        }
        match self.welcome(home, id) {
            Welcome::Open => None,
            Welcome::Refused(why) => Some(format!("is kept off every node with room for it by {why}")),
            Welcome::NoRoom => limit.map(|limit| format!("finds room on no other node, and {limit} allows no new one")),
        }
    }

    fn welcome(&self, home: NodeId, id: PodId) -> Welcome {
        let snapshot = self.snapshot;
        let (template, template_id) = (snapshot.template_of(id), snapshot.pods[id].template);
        if let Some(why) = self.refusals.borrow().get(&template_id) {
            return Welcome::Refused(why.clone());
        }
        let rooms = self.rooms.get_or_init(|| snapshot.nodes.iter().map(|node| snapshot.room_on(node)).collect());
        let roomy = self.others(home).filter(|other| {
            let node = &snapshot.nodes[*other];
            template.requests.fits_in(&rooms[*other]) && template.accepts(&node.labels, &node.taints)
        });
        let mut welcome = Welcome::NoRoom;
        for other in roomy {
            match self.clash(id, other) {
                Some(why) => welcome = Welcome::Refused(why),
                None => return Welcome::Open,
            }
        }
        if let Welcome::Refused(why) = &welcome
            && self.clash(id, home).is_some()
        {
            self.refusals.borrow_mut().insert(template_id, why.clone());
        }
        welcome
    }

    /// What keeps the pod from sharing the node with the pods that are there.
    fn clash(&self, id: PodId, node: NodeId) -> Option<String> {
        let snapshot = self.snapshot;
        let template = snapshot.template_of(id);
        snapshot.nodes[node].pods.iter().find_map(|other| {
            let taken = &snapshot.template_of(*other).ports;
            let port = template.ports.iter().find(|port| taken.iter().any(|taken| port.clashes(taken)));
            let mut terms = template.anti_affinity.iter().filter(|term| term.key == names::HOSTNAME);
            let term = terms.find(|term| snapshot.templates.matches(&term.query, snapshot.pods[*other].template));
            let shunned = term.map(|term| format!("its anti-affinity to pods that match {}", term.query.selector));
            port.map(ToString::to_string).or(shunned)
        })
    }

    /// The limit that rules out new nodes for the pod even once its own has gone, if limits rule them all out.
    fn limit(&self, home: NodeId, id: PodId) -> Option<String> {
        let (snapshot, template) = (self.snapshot, self.snapshot.template_of(id));
        let home = &snapshot.nodes[home];
        let exceeded = |offering: &Offering| {
            let mut limits = snapshot.pools[offering.pool].limits.iter().zip(&self.held[offering.pool]);
            let (limit, _) = limits.find(|((name, limit), held)| {
                let freed = if home.pool == Some(offering.pool) { usage_of(name, &home.capacity) } else { 0 };
                let takes = usage_of(name, &offering.fitting.size.capacity);
                takes > 0 && takes.saturating_add(**held - freed) > *limit
            })?;
            Some((offering.pool, limit))
        };
        let suitable = snapshot.market.offerings.iter().filter(|offering| {
            template.requests.fits_in(&offering.fitting.room)
                && template.accepts(&offering.labels, snapshot.pools[offering.pool].taints())
        });
        let (pool, (name, limit)) = *suitable.map(exceeded).collect::<Option<Vec<_>>>()?.first()?;
        Some(format!("NodePool {}'s limit of {} {name}", snapshot.pools[pool].name, show(name, limit)))
    }
}
