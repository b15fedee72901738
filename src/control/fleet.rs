//! EC2's instances: how they are tagged and found, and whose they are.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

pub use crate::api::instance_id;
use crate::api::{Labels, NodeClass, Objects, Text, names};
use crate::snapshot::stored::{self, LaunchOrder};

/// The UID of the `kube-system` Namespace of the cluster that an instance was launched for.
pub const CLUSTER_UID_TAG: &str = "dovetail/cluster-uid";
const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster/";
/// How long DescribeInstances may lag behind a launch.
pub const DESCRIBE_LAG: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstanceState {
    /// Pending too.
    Running,
    /// Stopping too.
    Stopped,
    ShuttingDown,
    Terminated,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateReason {
    pub code: Text,
    pub message: Text,
}

impl std::fmt::Display for StateReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.message.non_empty().or(self.code.non_empty()).map_or("EC2 gives no reason", |said| said))
    }
}

impl StateReason {
    /// Whether EC2 ended the instance for want of capacity, which says nothing against its pool.
    pub fn is_shortage(&self) -> bool {
        ["Server.SpotInstanceTermination", "Server.SpotInstanceShutdown", "Server.InsufficientInstanceCapacity"]
            .contains(&self.code.as_str())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: Text,
    pub instance_type: Text,
    pub zone: Text,
    pub launched: Option<Timestamp>,
    pub state: InstanceState,
    pub state_reason: StateReason,
    pub tags: Labels,
    /// The name of its instance profile.
    pub profile: Text,
}

impl Instance {
    pub fn is_ending(&self) -> bool {
        matches!(self.state, InstanceState::ShuttingDown | InstanceState::Terminated)
    }

    /// Whether it has every tag that dovetail and Karpenter give this cluster's instances.
    pub fn is_tagged_for(&self, cluster: &str) -> bool {
        [&*cluster_tag(cluster), names::NODE_POOL, names::NODE_CLASS].iter().all(|key| self.tags.contains_key(*key))
    }

    /// Whether its tags give it to another cluster. One that has merely lost tags is not foreign.
    pub fn is_foreign(&self, cluster: &str, uid: &str) -> bool {
        let names_another = || {
            !self.tags.contains_key(&cluster_tag(cluster))
                && self.tags.keys().any(|key| key.starts_with(CLUSTER_TAG_PREFIX))
        };
        self.tags.get(CLUSTER_UID_TAG).map_or_else(names_another, |tag| *tag != uid)
    }
}

/// One look at EC2.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fleet {
    /// By ID: those with the cluster's and a pool's tag that are not terminated, and those that were asked for by ID.
    pub instances: BTreeMap<Text, Instance>,
    /// Asked for by ID, and not known to EC2.
    pub absent: BTreeSet<Text>,
}

pub fn cluster_tag(cluster: &str) -> Text {
    format!("{CLUSTER_TAG_PREFIX}{cluster}").into()
}

/// The tags that mark a resource as this cluster's.
pub fn cluster_tags(cluster: &str) -> Labels {
    [(cluster_tag(cluster), "owned".into()), ("eks:eks-cluster-name".into(), cluster.into())].into()
}

/// A class's own tags cannot override those by which instances are found.
pub fn pool_tags(cluster: &str, pool: &Text, class: &NodeClass) -> Labels {
    let mut tags = class.spec.tags.clone();
    tags.extend(cluster_tags(cluster));
    tags.extend([(names::NODE_POOL.into(), pool.clone()), (names::NODE_CLASS.into(), class.metadata.name.clone())]);
    tags
}

/// Whether the cluster's name and the API server belong together. With the wrong kubeconfig, all would look orphaned.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Identity {
    #[default]
    Unknown,
    /// With the cluster's UID.
    Confirmed(Text),
    Foreign(Mismatch),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("the cluster has no kube-system Namespace")]
    NoSystemNamespace,
    #[error(
        "instance {instance} of cluster {cluster} was launched for another API server than this one; check the kubeconfig \
         and --cluster-name. If the cluster was rebuilt, terminate its old instances"
    )]
    LaunchedForAnother { cluster: Text, instance: Text },
    #[error(
        "none of the {count} instances of cluster {cluster}, such as {instance}, is known to this API server; check the \
         kubeconfig and --cluster-name. If they are left over, terminate them"
    )]
    NoneKnown { cluster: Text, instance: Text, count: usize },
}

fn cluster_uid(objects: &Objects) -> Option<&Text> {
    objects.namespaces.get("kube-system").map(|namespace| &namespace.metadata.uid)
}

/// Returns the cluster's UID if these instances were launched for it.
pub fn check_identity(cluster: &Text, objects: &Objects, fleet: &Fleet) -> Result<Text, Mismatch> {
    let uid = cluster_uid(objects).ok_or(Mismatch::NoSystemNamespace)?;
    let live: Vec<&Instance> =
        fleet.instances.values().filter(|instance| !instance.is_ending() && instance.is_tagged_for(cluster)).collect();
    if let Some(other) = live.iter().find(|instance| instance.is_foreign(cluster, uid)) {
        return Err(Mismatch::LaunchedForAnother { cluster: cluster.clone(), instance: other.id.clone() });
    }
    let Some(stranger) = live.first().filter(|_| !live.iter().any(|one| one.tags.contains_key(CLUSTER_UID_TAG))) else {
        return Ok(uid.clone());
    };
    let of_nodes = objects.nodes.values().map(|node| &node.spec.provider_id);
    let of_claims = objects.node_claims.values().map(|claim| &claim.status.provider_id);
    let known: BTreeSet<&str> = of_nodes.chain(of_claims).filter_map(|id| instance_id(id)).collect();
    if live.iter().any(|instance| known.contains(&*instance.id)) {
        Ok(uid.clone())
    } else {
        Err(Mismatch::NoneKnown { cluster: cluster.clone(), instance: stranger.id.clone(), count: live.len() })
    }
}

pub fn is_own_order(order: &LaunchOrder, cluster: &str, uid: &Text) -> bool {
    order.tags.contains_key(&cluster_tag(cluster)) && order.tags.get(CLUSTER_UID_TAG) == Some(uid)
}

impl Identity {
    /// While EC2 cannot be asked, the last verdict stands. Before any, a launch under this name and UID will do.
    pub fn updated(&self, cluster: &Text, objects: &Objects, fleet: Option<&Fleet>) -> Self {
        let has_launched = |uid: &&Text| {
            let mut orders = objects.node_claims.values().filter_map(|claim| stored::LAUNCH.read(&claim.metadata));
            orders.any(|order| is_own_order(&order, cluster, uid))
        };
        match (fleet, self) {
            (Some(fleet), _) => check_identity(cluster, objects, fleet).map_or_else(Self::Foreign, Self::Confirmed),
            (None, Self::Unknown) => {
                cluster_uid(objects).filter(has_launched).cloned().map_or(Self::Unknown, Self::Confirmed)
            }
            (None, known) => known.clone(),
        }
    }
}
