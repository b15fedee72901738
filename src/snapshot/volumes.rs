//! Resolves a pod's claims into what they ask of a node.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::attachments::AttachmentLimits;
use super::selector::{Clause, Requirement, Selector};
use crate::api::{
    ClaimName, ClaimTemplate, LONGEST_NAME, Labels, Objects, Operator, PersistentVolume, PodSpec, StorageClass, Text,
    VolumeClaim, VolumeClaimSpec, key, names,
};

pub const EBS_DRIVERS: [&str; 3] = ["ebs.csi.aws.com", "kubernetes.io/aws-ebs", "ebs.csi.eks.amazonaws.com"];
const LOCAL_DRIVERS: [&str; 3] = ["topolvm.io", "topolvm.cybozu.com", "local.csi.openebs.io"];

#[derive(Clone, Debug)]
pub struct Volume {
    /// `namespace/name`
    pub claim: Text,
    pub needs: Arc<VolumeNeeds>,
    /// For an ephemeral claim that exists: what the fresh claim of an evicted pod's successor needs.
    pub successor: Option<Arc<VolumeNeeds>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VolumeNeeds {
    pub storage_class: Text,
    /// The nodes from which it can be used.
    pub clauses: Vec<Clause>,
    pub ebs: bool,
    /// Its CSI driver, if that is another and some node limits its attachments.
    pub limited_driver: Option<Text>,
    /// What it takes of a node's instance store.
    pub local_bytes: i64,
    pub bound: bool,
    /// It takes one of its class's free PersistentVolumes, since none is made for it.
    pub is_static: bool,
    /// ReadWriteOncePod.
    pub exclusive: bool,
    /// Why no node will do, if so.
    pub problem: Option<String>,
}

impl VolumeNeeds {
    /// The one node that it lies on or is being made on, if so.
    pub fn only_node(&self) -> Option<&Text> {
        let rules = self.clauses.iter().filter(|clause| clause.0.len() == 1).flat_map(Clause::requirements);
        let mut pins = rules.filter(|rule| rule.operator == Operator::In && rule.values.len() == 1);
        pins.find(|rule| rule.key == names::NODE_NAME || rule.key == names::HOSTNAME).map(|rule| &rule.values[0])
    }

    /// What it takes of what a node reports for its class. One that is bound has its space already.
    pub fn reported_use(&self) -> i64 {
        if self.bound { 0 } else { self.local_bytes + i64::from(self.is_static) }
    }

    fn blocked(self, problem: impl Into<String>) -> Self {
        Self { problem: Some(problem.into()), ..self }
    }
}

pub struct VolumeReader<'a> {
    objects: &'a Objects,
    limits: AttachmentLimits,
    default_class: Text,
    assumed_class: StorageClass,
    /// By claim: the PersistentVolume that names it, and so is kept for it.
    reserved: BTreeMap<Text, &'a Text>,
}

impl<'a> VolumeReader<'a> {
    pub fn new(objects: &'a Objects) -> Self {
        let defaults = objects.storage_classes.values().map(|class| &class.metadata);
        let defaults =
            defaults.filter(|class| class.annotation("storageclass.kubernetes.io/is-default-class") == Some("true"));
        let unused =
            objects.volumes.iter().filter(|(_, volume)| ["", "Available"].contains(&volume.status.phase.as_str()));
        let reserved = unused.filter_map(|(name, volume)| {
            let holder = volume.spec.claim_ref.as_ref()?;
            Some((key(holder.namespace.non_empty().map_or("default", Text::as_str), &holder.name), name))
        });
        Self {
            objects,
            limits: AttachmentLimits::read(objects),
            reserved: reserved.collect(),
            default_class: defaults
                .max_by_key(|class| class.creation_timestamp)
                .map(|class| class.name.clone())
                .unwrap_or_default(),
            assumed_class: StorageClass {
                provisioner: EBS_DRIVERS[0].into(),
                volume_binding_mode: "WaitForFirstConsumer".into(),
                ..StorageClass::default()
            },
        }
    }

    /// `claim_templates` are those of the StatefulSet that makes the pod.
    pub fn of_pod(&self, namespace: &str, pod: &str, spec: &PodSpec, claim_templates: &[ClaimTemplate]) -> Vec<Volume> {
        let fresh = |template: &ClaimTemplate| self.unbound(&template.spec, &template.metadata.annotations, false);
        let volume = |claim: Text, needs: VolumeNeeds| Volume { claim, needs: needs.into(), successor: None };
        let mut volumes = Vec::new();
        for template in claim_templates {
            let claim = key(namespace, &format!("{}-{pod}", template.metadata.name));
            volumes.push(volume(claim.clone(), self.existing(&claim).unwrap_or_else(|| fresh(template))));
        }
        for entry in &spec.volumes {
            if claim_templates.iter().any(|template| template.metadata.name == entry.name) {
                continue;
            }
            if let Some(reference) = &entry.persistent_volume_claim {
                let claim = key(namespace, &reference.claim_name);
                let needs = self.existing(&claim).unwrap_or_else(|| VolumeNeeds::default().blocked("does not exist"));
                volumes.push(volume(claim, needs));
            } else if let Some(ephemeral) = &entry.ephemeral {
                let claim = key(namespace, &format!("{pod}-{}", entry.name));
                let fresh = fresh(&ephemeral.volume_claim_template);
                volumes.push(match self.existing(&claim) {
                    Some(needs) => Volume { successor: Some(fresh.into()), ..volume(claim, needs) },
                    None => volume(claim, fresh),
                });
            } else if let Some(inline) = &entry.aws_elastic_block_store {
                volumes.push(volume(
                    inline.volume_id.clone(),
                    VolumeNeeds { ebs: true, bound: true, ..VolumeNeeds::default() },
                ));
            }
        }
        volumes.sort_by(|a, b| a.claim.cmp(&b.claim));
        volumes.dedup_by(|a, b| a.claim == b.claim);
        volumes
    }

    fn existing(&self, key: &str) -> Option<VolumeNeeds> {
        let claim = self.objects.volume_claims.get(key)?;
        let needs = match claim.spec.volume_name.non_empty().or(self.reserved.get(key).copied()) {
            Some(volume) => self.bound(claim, volume),
            None => self.unbound(&claim.spec, &claim.metadata.annotations, claim.status.phase == "Pending"),
        };
        Some(match claim.status.phase.as_str() {
            _ if claim.metadata.is_deleting() => needs.blocked("is being deleted"),
            "Lost" => needs.blocked(format!("has lost its PersistentVolume {}", claim.spec.volume_name).trim_end()),
            _ => needs,
        })
    }

    fn bound(&self, claim: &VolumeClaim, name: &Text) -> VolumeNeeds {
        let needs = VolumeNeeds { bound: true, ..self.described(&claim.spec, &claim.metadata.annotations) };
        let Some(source) = self.objects.volumes.get(name) else {
            return needs.blocked(format!("is bound to PersistentVolume {name}, which does not exist"));
        };
        let is_this = |holder: &ClaimName| {
            holder.name == claim.metadata.name
                && holder.namespace.non_empty().is_none_or(|own| *own == claim.metadata.namespace)
        };
        if let Some(holder) =
            source.spec.claim_ref.as_ref().filter(|holder| !holder.name.is_empty() && !is_this(holder))
        {
            return needs.blocked(format!("names PersistentVolume {name}, which belongs to claim {}", holder.name));
        }
        let uids = source
            .spec
            .claim_ref
            .as_ref()
            .and_then(|holder| holder.uid.non_empty().zip(claim.metadata.uid.non_empty()));
        if source.status.phase == "Released" && uids.is_none_or(|(kept_for, own)| kept_for != own) {
            return needs.blocked(format!("names PersistentVolume {name}, which an earlier claim has released"));
        }
        let ebs = EBS_DRIVERS.contains(&&*source.spec.csi.driver) || source.spec.aws_elastic_block_store.is_some();
        VolumeNeeds { clauses: reach(source), ebs, limited_driver: self.limited(&source.spec.csi.driver), ..needs }
    }

    fn unbound(&self, spec: &VolumeClaimSpec, annotations: &Labels, is_pending: bool) -> VolumeNeeds {
        let mut needs = self.described(spec, annotations);
        let class = match self.objects.storage_classes.get(&needs.storage_class) {
            Some(class) => class,
            // Kubernetes binds these by the class's name alone.
            None if self.static_volumes(&needs.storage_class, spec).next().is_some() => {
                return self.statically(needs, spec);
            }
            None if self.objects.storage_classes.is_empty() => &self.assumed_class,
            None if needs.storage_class.is_empty() => return needs.blocked("is unbound and has no StorageClass"),
            None => {
                let name = needs.storage_class.as_str();
                let problem = format!("is unbound and its StorageClass {name:.LONGEST_NAME$} does not exist");
                return needs.blocked(problem);
            }
        };
        if is_pending && class.volume_binding_mode != "WaitForFirstConsumer" {
            return needs
                .blocked("must be bound before its pod is scheduled, since its StorageClass binds immediately");
        }
        if !class.allowed_topologies.is_empty() {
            let terms =
                class.allowed_topologies.iter().map(|term| Selector::of_expressions(&term.match_label_expressions));
            needs.clauses.push(Clause(terms.collect()));
        }
        if let Some(node) = annotations.get("volume.kubernetes.io/selected-node") {
            needs.clauses.push(Requirement::equals(names::NODE_NAME, node).into());
        }
        // An agent publishes instance store only once its node runs.
        if class.provisioner == "kubernetes.io/no-provisioner" && needs.local_bytes == 0 {
            return self.statically(needs, spec);
        }
        let is_file_system = self.objects.storage_classes.is_empty()
            && spec.access_modes.iter().any(|mode| *mode == "ReadWriteMany" || *mode == "ReadOnlyMany");
        let ebs = EBS_DRIVERS.contains(&&*class.provisioner) && !is_file_system;
        VolumeNeeds { ebs, limited_driver: self.limited(&class.provisioner), ..needs }
    }

    fn limited(&self, driver: &Text) -> Option<Text> {
        self.limits.concern(driver).then(|| driver.clone())
    }

    fn described(&self, spec: &VolumeClaimSpec, annotations: &Labels) -> VolumeNeeds {
        let stated = spec.storage_class_name.as_ref().or(annotations.get("volume.beta.kubernetes.io/storage-class"));
        let storage_class = stated.unwrap_or(&self.default_class).clone();
        let is_local = self.objects.storage_classes.get(&storage_class).is_some_and(|class| {
            LOCAL_DRIVERS.contains(&&*class.provisioner)
                || class.metadata.annotation("dovetail/instance-store") == Some("true")
        });
        VolumeNeeds {
            storage_class,
            local_bytes: if is_local { requested_bytes(spec) } else { 0 },
            exclusive: spec.access_modes.iter().any(|mode| *mode == "ReadWriteOncePod"),
            ..VolumeNeeds::default()
        }
    }

    fn statically(&self, mut needs: VolumeNeeds, spec: &VolumeClaimSpec) -> VolumeNeeds {
        let terms = |volume| reach(volume).into_iter().next().map_or(vec![Selector::default()], |clause| clause.0);
        let free = Clause(self.static_volumes(&needs.storage_class, spec).flat_map(terms).collect());
        if free.0.is_empty() {
            return needs.blocked("is unbound, and no free PersistentVolume of its class is large enough and suits it");
        }
        needs.clauses.push(free);
        VolumeNeeds { is_static: true, ..needs }
    }

    /// The free ones that the claim could be bound to.
    fn static_volumes(&self, class: &Text, claim: &VolumeClaimSpec) -> impl Iterator<Item = &'a PersistentVolume> {
        let selector = claim.selector.as_ref().map(|selector| Selector::of(Some(selector)));
        free_volumes(self.objects, class).filter(move |PersistentVolume { metadata, spec, .. }| {
            spec.capacity.get("storage").is_none_or(|size| size.units() >= requested_bytes(claim))
                && (spec.volume_mode == "Block") == (claim.volume_mode == "Block")
                && (spec.access_modes.is_empty()
                    || claim.access_modes.iter().all(|mode| spec.access_modes.contains(mode)))
                && selector.as_ref().is_none_or(|selector| selector.selects(&*metadata.labels))
        })
    }
}

pub(super) fn free_volumes<'a>(objects: &'a Objects, class: &Text) -> impl Iterator<Item = &'a PersistentVolume> {
    let volumes = objects.volumes.values().map(Arc::as_ref);
    volumes.filter(move |volume| volume.spec.storage_class_name == *class && volume.spec.claim_ref.is_none())
}

fn requested_bytes(spec: &VolumeClaimSpec) -> i64 {
    spec.resources.requests.get("storage").map_or(0, |size| size.units())
}

pub(super) fn reach(volume: &PersistentVolume) -> Vec<Clause> {
    let zonal =
        volume.metadata.labels.iter().filter(|(key, _)| [names::ZONE, names::REGION].contains(&names::canonical(key)));
    let by_label = zonal.map(|(key, value)| {
        Requirement { key: key.clone(), operator: Operator::In, values: value.split("__").map(Text::from).collect() }
            .into()
    });
    volume.spec.node_affinity.required.iter().map(Clause::of).chain(by_label).collect()
}
