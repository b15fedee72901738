//! Whether a node is still what its NodePool and its EC2NodeClass would launch.

use std::collections::BTreeSet;

use super::market::Market;
use super::pool::{Pool, digest, template_hash};
use super::selector::Requirement;
use super::stored::{self, Annotation};
use crate::api::{self, Labels, Metadata, NodeClaim, Period, Taint, Text, names};

/// A pool's hashes, worked out once for all of its nodes.
pub struct Baseline<'a> {
    pool: &'a Pool,
    hashes: Vec<(Annotation<Text>, Text)>,
}

impl<'a> Baseline<'a> {
    pub fn of(pool: &'a Pool) -> Self {
        Self { pool, hashes: pool.baseline() }
    }

    fn hash(&self, wanted: &Annotation<Text>) -> Option<&Text> {
        self.hashes.iter().find(|(annotation, _)| annotation.key == wanted.key).map(|(_, hash)| hash)
    }

    /// `None` if either side has no such hash.
    fn differs(&self, claim: &NodeClaim, annotation: &Annotation<Text>) -> Option<bool> {
        Some(*self.hash(annotation)? != annotation.read(&claim.metadata)?)
    }

    /// A hash of all that decides how a new node of some type turns out.
    pub fn configuration(&self) -> Text {
        digest(&(self.hash(&stored::CLASS_HASH), self.hash(&stored::IMAGES_HASH), &self.pool.sizer.kubelet))
    }

    /// Whether it was made from the class and the image that a new node would be.
    pub fn is_current(&self, claim: &NodeClaim, labels: &Labels) -> bool {
        let old_image = self.differs(claim, &stored::IMAGES_HASH) != Some(false)
            && !claim.status.image_id.is_empty()
            && self.pool.image_for(labels).is_some()
            && !self.pool.class.status.amis.iter().any(|image| image.id == claim.status.image_id);
        self.differs(claim, &stored::CLASS_HASH) != Some(true)
            && !old_image
            && !has_drifted_for_karpenter(claim, self.pool)
    }

    pub fn has_drifted(&self, claim: &NodeClaim, labels: &Labels, market: &Market) -> bool {
        !self.is_current(claim, labels)
            || (self.differs(claim, &stored::POOL_HASH) == Some(true) && !self.is_only_respelt(claim))
            || self.differs(claim, &stored::GROUPS_HASH) == Some(true)
            || self.pool.requirements.0.iter().any(|rule| breaks(rule, self.pool, claim, labels, market))
            || self.has_another_placement_group(labels)
            || claim.metadata.label(names::ZONE).is_some_and(|zone| !self.pool.reaches(zone))
    }

    /// A group can be deleted, and another made under its name.
    fn has_another_placement_group(&self, labels: &Labels) -> bool {
        let group = self.pool.placement_group.as_ref().and_then(|group| group.id.non_empty());
        group.zip(labels.get(names::PLACEMENT_GROUP)).is_some_and(|(now, then)| now != then)
    }

    /// Stored hashes are of the template as it was spelt. The claim has that spelling, so it is put back to compare them.
    fn is_only_respelt(&self, claim: &NodeClaim) -> bool {
        let mut template = self.pool.object.spec.template.clone();
        let (now, then) = (&mut template.spec, &claim.spec);
        for (now, then) in [(&mut now.taints, &then.taints), (&mut now.startup_taints, &then.startup_taints)] {
            if now.iter().collect::<BTreeSet<&Taint>>() == then.iter().collect() {
                now.clone_from(then);
            }
        }
        for (now, then) in [
            (&mut now.expire_after, &then.expire_after),
            (&mut now.termination_grace_period, &then.termination_grace_period),
        ] {
            if now.as_ref().map(Period::length) == then.as_ref().map(Period::length) {
                now.clone_from(then);
            }
        }
        template != self.pool.object.spec.template
            && stored::POOL_HASH.read(&claim.metadata) == Some(template_hash(template))
    }
}

/// By its condition or, where Karpenter had yet to set that, by the hashes that it left on the claim, the pool and the class.
fn has_drifted_for_karpenter(claim: &NodeClaim, pool: &Pool) -> bool {
    let differs = |source: &Metadata, hash: &str, version: &str| {
        let both = |key: &str| source.annotation(key).zip(claim.metadata.annotation(key));
        both(version).is_some_and(|(now, then)| now == then) && both(hash).is_some_and(|(now, then)| now != then)
    };
    let said = api::condition(&claim.status.conditions, "Drifted");
    said.is_some_and(|said| said.status == "True" && said.reason != names::OWN_DRIFT)
        || differs(&pool.object.metadata, names::POOL_HASH, names::POOL_HASH_VERSION)
        || differs(&pool.class.metadata, names::CLASS_HASH, names::CLASS_HASH_VERSION)
}

fn breaks(rule: &Requirement, pool: &Pool, claim: &NodeClaim, labels: &Labels, market: &Market) -> bool {
    if let Some(value) = claim.metadata.labels.get(&rule.key) {
        return !rule.allows(Some(value));
    }
    if names::is_custom(&rule.key) {
        // Whether the template's labels have changed is for its maker's hash to say.
        let is_of_template = pool.object.spec.template.metadata.labels.contains_key(&rule.key);
        return !rule.holds(labels) && (!is_of_template || stored::POOL_HASH.is_on(&claim.metadata));
    }
    if let Some(value) = labels.get(&rule.key) {
        return !rule.allows(Some(value));
    }
    // A well-known label may only be one that the claim's maker did not write down, so the catalog is asked.
    let of_type = labels.get(names::INSTANCE_TYPE).and_then(|name| market.labels_of_type(name));
    of_type.is_some_and(|of_type| names::is_of_type(&rule.key) && !rule.holds(of_type) && market.knows_label(&rule.key))
}
