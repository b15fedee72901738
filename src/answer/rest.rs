//! A cluster in memory, brought to rest.

use std::sync::Arc;

use super::Study;
use crate::api::{self, EphemeralVolume, Flag, Metadata, Object, Objects, OwnerReference, Pod, PodVolume, Workload};
use crate::format::{AtRest, Options, dollars};
use crate::plan::{carry_out, homeless_daemons};
use crate::render::counted;
use crate::snapshot::{Snapshot, unrepresented};

/// The first plan does nearly all of it.
const MOST_PLANS: usize = 4;

pub struct Rested {
    pub objects: Objects,
    pub snapshot: Snapshot,
    pub figures: AtRest,
    pub warnings: Vec<String>,
}

impl Study<'_> {
    /// A copy that can be changed. What passes by itself, such as a back-off or a pod's last event, is left out.
    pub(super) fn detach(&self, objects: &Objects) -> (Self, Objects) {
        let (mut study, mut copy) = (self.clone(), objects.shallow_copy());
        study.assumptions.now = objects.header().and_then(|header| header.taken_at).unwrap_or(self.assumptions.now);
        study.options = Options { ignore_budgets: true, min_node_age: Default::default(), ..self.options };
        copy.headers.clear();
        copy.sources = objects.sources.clone();
        for pool in copy.node_pools.values_mut().map(Arc::make_mut) {
            pool.spec.disruption.consolidate_after.take_if(|wait| wait.length().is_some());
        }
        (study, copy)
    }

    pub(super) fn rest(&self, mut objects: Objects, most_plans: Option<usize>) -> anyhow::Result<Rested> {
        make_pods(&mut objects)?;
        let (mut snapshot, mut unschedulable, mut warnings) = (self.observe(&objects)?, 0, Vec::new());
        for _ in 0..most_plans.unwrap_or(MOST_PLANS) {
            let mut plan = self.plan(&snapshot, &self.options)?;
            unschedulable = plan.unschedulable.len();
            warnings.append(&mut plan.warnings);
            if plan.changes_nothing() && plan.existing_nodes.is_empty() {
                break;
            }
            carry_out(&mut objects, &snapshot, &plan);
            snapshot = self.observe(&objects)?;
        }
        let listed = || snapshot.nodes.iter().filter_map(|node| Some(node.price? + self.options.node_cost)).sum();
        let hourly_bill =
            dollars(if self.options.list_price { listed() } else { snapshot.bill(self.options.node_cost).total });
        let pods = snapshot.pods.iter().filter(|pod| pod.role == crate::snapshot::Role::Workload).count();
        unschedulable += homeless_daemons(&snapshot);
        let unpriced = snapshot.nodes.iter().filter(|node| node.price.is_none() && !node.is_virtual()).count();
        warnings
            .extend((unpriced > 0).then(|| {
                format!("the catalog has no price for {}, which no figure counts", counted(unpriced, "node"))
            }));
        let figures = AtRest { hourly_bill, nodes: snapshot.nodes.len(), pods, unschedulable };
        Ok(Rested { objects, snapshot, figures, warnings })
    }
}

/// Makes objects of the pods that workloads only stand for, so that they can be bound.
fn make_pods(objects: &mut Objects) -> anyhow::Result<()> {
    let implied = unrepresented(objects)?.into_iter();
    let pods: Vec<Pod> = implied
        .flat_map(|(kind, workload, count)| (0..count).map(move |index| (kind, workload, index)))
        .map(|(kind, workload, index)| pod_of(objects, kind, workload, index))
        .collect();
    pods.into_iter().for_each(|pod| _ = objects.insert(Object::Pod(pod.into())));
    Ok(())
}

fn pod_of(objects: &Objects, kind: &str, workload: &Workload, index: usize) -> Pod {
    let (Metadata { namespace, name: owner, .. }, template) = (&workload.metadata, &workload.spec.template);
    let (name, mut spec) = (format!("{owner}-{index}"), template.spec.clone());
    for claim in &workload.spec.volume_claim_templates {
        let claim_name = api::Text::from(format!("{}-{name}", claim.metadata.name));
        let mut volume = PodVolume { name: claim.metadata.name.clone(), ..PodVolume::default() };
        if objects.volume_claims.contains_key(&api::key(namespace, &claim_name)) {
            volume.persistent_volume_claim = Some(api::ClaimReference { claim_name });
        } else {
            volume.ephemeral = Some(EphemeralVolume { volume_claim_template: claim.clone() }.into());
        }
        spec.volumes.push(volume);
    }
    let mut labels = api::Labels::clone(&template.metadata.labels);
    let (kind, owner) = if kind == "Deployment" {
        labels.insert(api::names::TEMPLATE_HASH.into(), owner.clone());
        ("ReplicaSet", format!("{owner}-new").into())
    } else {
        (kind, owner.clone())
    };
    let owner = OwnerReference { kind: kind.into(), name: owner, controller: Flag(true), ..OwnerReference::default() };
    let metadata = Metadata {
        name: name.into(),
        namespace: namespace.clone(),
        labels: labels.into(),
        owner_references: vec![owner],
        ..template.metadata.clone()
    };
    Pod { metadata, spec: spec.into(), ..Pod::default() }
}
