//! The annotations that dovetail stores on objects. No other file spells or parses them.
//!
//! They are a released format: a running fleet must read the same after an upgrade.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Circuit, EvictionRecord, Reason, SurgeRecord};
use crate::api::{Labels, Metadata, Text};
use crate::catalog::CapacityType;

/// On a NodeClaim: its whole CreateFleet request.
pub const LAUNCH: Annotation<LaunchOrder> = named("dovetail/launch");
/// On a NodeClaim: the voluntary disruption that it was launched for.
pub const LAUNCHED_FOR: Annotation<Circuit> = named("dovetail/launched-for");
/// On a NodeClaim: the pods that it was bought for or that a step moves to it, until they have landed.
pub const NOMINATED_PODS: Annotation<Vec<Text>> = named("dovetail/pods");
/// On a NodeClaim and its Node: `do-not-disrupt` is dovetail's, set at this time so that Karpenter keeps the empty node.
pub const GUARDED_SINCE: Annotation<Timestamp> = named("dovetail/guarded-since");
/// On a NodeClaim: a hash of the pods that were last seen on its node.
pub const POD_SET: Annotation<Text> = named("dovetail/pod-set");
/// On a NodeClaim: why its removal has begun, and when.
pub const REMOVAL: Annotation<Reason> = named("dovetail/removal");
pub const REMOVAL_SINCE: Annotation<Timestamp> = named("dovetail/removal-since");
/// On a NodeClaim: when its pods must be gone.
pub const DEADLINE: Annotation<Timestamp> = named("karpenter.sh/nodeclaim-termination-timestamp");
/// On a NodeClaim: what it was made from, for drift.
pub const POOL_HASH: Annotation<Text> = named("dovetail/nodepool-hash");
pub const CLASS_HASH: Annotation<Text> = named("dovetail/ec2nodeclass-hash");
pub const GROUPS_HASH: Annotation<Text> = named("dovetail/security-groups-hash");
pub const IMAGES_HASH: Annotation<Text> = named("dovetail/images-hash");
/// On a NodeClaim or Node: a step was given up, so leave the node alone until this time.
pub const SPARED_UNTIL: Annotation<Timestamp> = named("dovetail/spared-until");
/// On a Node: since when it has been held.
pub const HELD_SINCE: Annotation<Timestamp> = named("dovetail/held-since");
/// On a Node: the cordon is dovetail's, set at this time.
pub const CORDONED_SINCE: Annotation<Timestamp> = named("dovetail/cordoned-since");
/// On a Node: whose pods were evicted from it and when, until their successors have started.
pub const EVICTIONS: Annotation<EvictionRecord> = named("dovetail/evictions");
/// On a Node: when pods were last evicted from it for a DaemonSet.
pub const REPAIRED_AT: Annotation<Timestamp> = named("dovetail/repaired-at");
/// On a Pod: since when plans have put it on a running node.
pub const EXPECTED_SINCE: Annotation<Timestamp> = named("dovetail/expected-since");
/// On a Pod: nodes that would not take it although the plan said they would.
pub const REFUSED_BY: Annotation<Vec<Text>> = named("dovetail/refused-by");
/// On a Pod: it has been taken from its ReplicaSet, and is evicted once its successor is Ready.
pub const SURGING: Annotation<SurgeRecord> = named("dovetail/surging");
/// On an EC2NodeClass in a snapshot, which lacks the user data that went into the class's hash.
pub const SNAPSHOT_HASH: Annotation<Text> = named("dovetail/snapshot-hash");

/// A label or an annotation with its new value. `None` takes it away.
pub type Change = (Text, Option<Text>);

pub struct Annotation<T> {
    pub key: &'static str,
    value: PhantomData<T>,
}

const fn named<T>(key: &'static str) -> Annotation<T> {
    Annotation { key, value: PhantomData }
}

pub trait Stored: Sized {
    fn parse(text: &str) -> Option<Self>;
    fn spell(&self) -> Text;
}

impl<T: Stored> Annotation<T> {
    /// `None` too if it cannot be read.
    pub fn read(&self, object: &Metadata) -> Option<T> {
        T::parse(object.annotation(self.key)?)
    }

    pub fn is_on(&self, object: &Metadata) -> bool {
        object.annotations.contains_key(self.key)
    }

    pub fn set(&self, value: &T) -> Change {
        (self.key.into(), Some(value.spell()))
    }

    pub fn clear(&self) -> Change {
        (self.key.into(), None)
    }
}

impl Annotation<Timestamp> {
    /// A beginning that cannot be read counts as long past, so that whatever began then comes to an end.
    pub fn or_long_ago(&self, object: &Metadata) -> Option<Timestamp> {
        self.is_on(object).then(|| self.read(object).unwrap_or(Timestamp::UNIX_EPOCH))
    }
}

impl Stored for Text {
    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }

    fn spell(&self) -> Text {
        self.clone()
    }
}

impl Stored for Vec<Text> {
    fn parse(text: &str) -> Option<Self> {
        Some(text.split(',').filter(|item| !item.is_empty()).map(Text::from).collect())
    }

    fn spell(&self) -> Text {
        self.join(",").into()
    }
}

impl Stored for Timestamp {
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    /// To the second, as the API server keeps times.
    fn spell(&self) -> Text {
        format!("{self:.0}").into()
    }
}

impl Stored for Reason {
    fn parse(text: &str) -> Option<Self> {
        Self::parse(text)
    }

    fn spell(&self) -> Text {
        self.to_string().into()
    }
}

impl Stored for Circuit {
    fn parse(text: &str) -> Option<Self> {
        Text::from(text).try_into().ok()
    }

    fn spell(&self) -> Text {
        self.key()
    }
}

macro_rules! stored_as_json {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            fn parse(text: &str) -> Option<Self> {
                serde_json::from_str(text).ok()
            }

            fn spell(&self) -> Text {
                serde_json::to_string(self).unwrap_or_default().into()
            }
        }
    )+};
}

stored_as_json!(LaunchOrder, EvictionRecord, SurgeRecord);

/// All of a CreateFleet request. It is stored, since a client token works only with the very same request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchOrder {
    pub zone: Text,
    pub subnet: Text,
    pub capacity_type: CapacityType,
    /// The planned type first.
    pub choices: Vec<Choice>,
    pub tags: Labels,
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub context: Text,
    /// How many earlier tokens EC2 has answered only with being too busy.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub retries: u32,
    /// Of the capacity block that it launches into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_end: Option<Timestamp>,
}

impl LaunchOrder {
    pub fn zone_of<'a>(&'a self, choice: &'a Choice) -> &'a Text {
        choice.elsewhere.as_ref().map_or(&self.zone, |site| &site.zone)
    }

    pub fn subnet_of<'a>(&'a self, choice: &'a Choice) -> &'a Text {
        choice.elsewhere.as_ref().map_or(&self.subnet, |site| &site.subnet)
    }

    pub fn client_token(&self, claim_uid: &Text) -> Text {
        if self.retries == 0 { claim_uid.clone() } else { format!("{claim_uid}-{}", self.retries).into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub instance_type: Text,
    pub template: Text,
    pub image: Text,
    /// For a choice outside the planned zone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elsewhere: Option<Site>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub zone: Text,
    pub subnet: Text,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_opens_whole<T: Stored>(annotation: &Annotation<T>, key: &str, released: &str) {
        let object = Metadata { annotations: [(key.into(), released.into())].into(), ..Metadata::default() };
        let value = annotation.read(&object).unwrap_or_else(|| panic!("{key} cannot be read"));
        assert_eq!(annotation.set(&value), (key.into(), Some(released.into())));
    }

    #[test]
    fn the_first_releases_annotations_open_whole() {
        let order = r#"{"zone":"us-east-1a","subnet":"subnet-1","capacityType":"spot","choices":[{"instanceType":"m6a.large","template":"dovetail/1","image":"ami-1"}],"tags":{"team":"web"},"context":"c"}"#;
        assert_opens_whole(&LAUNCH, "dovetail/launch", order);
        let record = r#"{"first":"2026-06-01T11:56:00.5Z","last":"2026-06-01T11:57:00Z","owners":["shop/db"],"slow":{"shop/db":2}}"#;
        assert_opens_whole(&EVICTIONS, "dovetail/evictions", record);
        assert_opens_whole(&REMOVAL, "dovetail/removal", "DaemonSetDoesNotFit");
        assert_opens_whole(&NOMINATED_PODS, "dovetail/pods", "shop/a,shop/b");
        assert_opens_whole(&REFUSED_BY, "dovetail/refused-by", "default-a,default-b");
        for (annotation, key) in [
            (REMOVAL_SINCE, "dovetail/removal-since"),
            (DEADLINE, "karpenter.sh/nodeclaim-termination-timestamp"),
            (SPARED_UNTIL, "dovetail/spared-until"),
            (HELD_SINCE, "dovetail/held-since"),
            (CORDONED_SINCE, "dovetail/cordoned-since"),
            (EXPECTED_SINCE, "dovetail/expected-since"),
        ] {
            assert_opens_whole(&annotation, key, "2026-06-01T11:56:00Z");
        }
        for (annotation, key) in [
            (POD_SET, "dovetail/pod-set"),
            (POOL_HASH, "dovetail/nodepool-hash"),
            (CLASS_HASH, "dovetail/ec2nodeclass-hash"),
            (GROUPS_HASH, "dovetail/security-groups-hash"),
            (IMAGES_HASH, "dovetail/images-hash"),
            (SNAPSHOT_HASH, "dovetail/snapshot-hash"),
        ] {
            assert_opens_whole(&annotation, key, "9c930522bac9a182");
        }
    }
}
