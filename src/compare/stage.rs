//! A cluster in memory under one strategy, and the account of what it has cost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::replay::Service;
use crate::answer::Study;
use crate::api::{self, Flag, Metadata, Object, Objects, OwnerReference, Pod, Text, Workload};
use crate::format::{Options, Plan, Strategy, dollars};
use crate::plan::{carry_out, karpenter_step};
use crate::snapshot::Snapshot;

/// How long a service is taken to be down when all of its pods are evicted in one step, and when all lose their nodes.
const MINUTES_TO_RESTART: usize = 1;
const MINUTES_TO_RELAUNCH: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// Over all of its hours: for the instances at list price, and as AWS would charge.
    pub dollars: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bill: Option<f64>,
    pub evictions: usize,
    /// At its end.
    pub nodes: usize,
    pub pods: usize,
    /// Summed over the services.
    pub minutes_wholly_down: usize,
    pub pods_moved_twice: usize,
    pub nodes_launched: usize,
    /// Of those launched.
    pub nodes_removed_again: usize,
}

#[derive(Clone)]
pub struct Stage<'a> {
    pub study: Study<'a>,
    pub cluster: Objects,
    pub run: Run,
    /// By pod.
    evictions: BTreeMap<Text, usize>,
    launched: BTreeSet<Text>,
}

impl<'a> Stage<'a> {
    /// Under greedy, which sets the scene for both.
    pub fn new(mut study: Study<'a>, cluster: Objects) -> Self {
        study.options = Options { strategy: Strategy::Greedy, consolidate: true, ..study.options };
        Self { study, cluster, run: Run::default(), evictions: BTreeMap::new(), launched: BTreeSet::new() }
    }

    /// The same cluster, with nothing on its account.
    pub fn begun_by(&self, strategy: Strategy) -> Self {
        let mut stage = Self::new(self.study.clone(), self.cluster.clone());
        stage.study.options.strategy = strategy;
        stage
    }

    pub fn strategy(&self) -> Strategy {
        self.study.options.strategy
    }

    pub fn observe(&self) -> anyhow::Result<Snapshot> {
        self.study.observe(&self.cluster)
    }

    pub fn scale(&mut self, services: &[Service], hour: usize) {
        services.iter().for_each(|service| scale(&mut self.cluster, &service.workload, service.replicas[hour]));
    }

    pub fn provision(&mut self) -> anyhow::Result<()> {
        let snapshot = self.observe()?;
        let plan = self.study.plan(&snapshot, &Options { consolidate: false, ..self.study.options })?;
        self.carry_out(&snapshot, &plan);
        Ok(())
    }

    pub fn consolidate(&mut self, most_steps: usize) -> anyhow::Result<()> {
        for _ in 0..most_steps {
            let (snapshot, options) = (self.observe()?, &self.study.options);
            let step = match options.strategy {
                Strategy::Greedy => karpenter_step(&snapshot, options),
                Strategy::Optimal => Some(self.study.plan(&snapshot, options)?),
            };
            let Some(step) = step.filter(|step| !step.removals.is_empty()) else { break };
            self.carry_out(&snapshot, &step);
        }
        Ok(())
    }

    /// Their pods are pending again.
    pub fn lose(&mut self, nodes: &BTreeSet<Text>) {
        let is_lost = |pod: &Pod| nodes.contains(&pod.spec.node_name);
        self.run.minutes_wholly_down += MINUTES_TO_RELAUNCH * self.services_wholly(is_lost);
        nodes.iter().for_each(|node| self.cluster.remove(api::NODE.kind, node));
        for pod in self.cluster.pods.values_mut().filter(|pod| is_lost(pod)) {
            Arc::make_mut(pod).spec.node_name = Text::default();
        }
    }

    pub fn pay_an_hour(&mut self) -> anyhow::Result<()> {
        let snapshot = self.observe()?;
        let listed: f64 = snapshot.nodes.iter().filter_map(|node| node.price).sum();
        self.run.dollars = dollars(self.run.dollars + listed);
        if !self.study.options.list_price {
            self.run.bill = Some(dollars(self.run.bill.unwrap_or(0.0) + snapshot.bill(0.0).total));
        }
        (self.run.nodes, self.run.pods) = (snapshot.nodes.len(), self.cluster.pods.len());
        Ok(())
    }

    fn carry_out(&mut self, snapshot: &Snapshot, plan: &Plan) {
        let evicted: BTreeSet<&Text> = plan.evictions.iter().map(|eviction| &eviction.pod).collect();
        let stopped = self.services_wholly(|pod| evicted.contains(&pod.metadata.key()));
        self.run.minutes_wholly_down += MINUTES_TO_RESTART * stopped;
        for pod in evicted {
            let times = self.evictions.entry(pod.clone()).or_default();
            *times += 1;
            self.run.evictions += 1;
            self.run.pods_moved_twice += usize::from(*times == 2);
        }
        self.run.nodes_removed_again += plan.removals.iter().filter(|gone| self.launched.remove(&gone.node)).count();
        self.run.nodes_launched += plan.node_claims.len();
        self.launched.extend(plan.node_claims.iter().map(|launch| launch.name.clone()));
        carry_out(&mut self.cluster, snapshot, plan);
    }

    /// How many services have all of their running pods among these.
    fn services_wholly(&self, is_among: impl Fn(&Pod) -> bool) -> usize {
        let mut by_service: BTreeMap<(&Text, &Text), bool> = BTreeMap::new();
        for pod in self.cluster.pods.values().filter(|pod| !pod.spec.node_name.is_empty()) {
            for owner in &pod.metadata.owner_references {
                *by_service.entry((&pod.metadata.namespace, &owner.name)).or_insert(true) &= is_among(pod);
            }
        }
        by_service.into_values().filter(|is_whole| *is_whole).count()
    }
}

/// The newest pods go first, as a ReplicaSet would have it.
fn scale(cluster: &mut Objects, service: &Workload, replicas: usize) {
    let Metadata { name, namespace, .. } = &service.metadata;
    for index in 0.. {
        let pod_name = format!("{name}-{index}");
        let key = api::key(namespace, &pod_name);
        if index >= replicas && cluster.pods.remove(&key).is_none() {
            return;
        }
        if index < replicas && !cluster.pods.contains_key(&key) {
            let owner = OwnerReference {
                kind: "ReplicaSet".into(),
                name: name.clone(),
                controller: Flag(true),
                ..OwnerReference::default()
            };
            let metadata = Metadata {
                name: pod_name.into(),
                namespace: namespace.clone(),
                owner_references: vec![owner],
                ..service.spec.template.metadata.clone()
            };
            cluster.insert(Object::Pod(
                Pod { metadata, spec: service.spec.template.spec.clone().into(), ..Pod::default() }.into(),
            ));
        }
    }
}
