//! Managed node groups, as they would be if NodePools had their nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Assumptions, Node, Snapshot, SnapshotError, implicit_pool};
use crate::api::{Labels, Object, Objects, Text, names};

const NODE_GROUP: &str = "eks.amazonaws.com/nodegroup";

/// By name, with their nodes.
pub fn of(snapshot: &Snapshot) -> BTreeMap<&Text, Vec<&Node>> {
    let mut groups: BTreeMap<&Text, Vec<&Node>> = BTreeMap::new();
    for node in snapshot.nodes.iter().filter(|node| node.pool.is_none()) {
        node.labels.get(NODE_GROUP).into_iter().for_each(|group| groups.entry(group).or_default().push(node));
    }
    groups
}

/// For a cluster that has no NodePool, where nothing could otherwise be saved. Nothing may act on it.
pub fn as_pools(real: Snapshot, mut objects: Objects, assumptions: &Assumptions) -> Result<Snapshot, SnapshotError> {
    let groups = if objects.node_pools.is_empty() { of(&real) } else { BTreeMap::new() };
    if groups.is_empty() {
        return Ok(real);
    }
    groups.into_iter().for_each(|(group, nodes)| give_to_a_pool(&mut objects, group, &nodes));
    let mut imagined = Snapshot::new(&objects, real.market.catalog.clone(), assumptions)?;
    // A live cluster's nodes would have NodeClaims.
    imagined.is_live = false;
    imagined.warnings.push(
        "the cluster has no NodePool, so this is the saving if each managed node group were one, named for-GROUP"
            .into(),
    );
    Ok(imagined)
}

/// The pool has the nodes' labels, taints and capacity type.
pub fn give_to_a_pool(objects: &mut Objects, group: &Text, nodes: &[&Node]) {
    let (mut pool, first, name) = (implicit_pool(), nodes[0], Text::from(format!("for-{group}")));
    let is_shared = |key: &Text, value: &Text| {
        (names::is_custom(key) || *key == NODE_GROUP) && nodes.iter().all(|node| node.labels.get(key) == Some(value))
    };
    let labels = first
        .labels
        .iter()
        .filter(|(key, value)| is_shared(key, value) && **key != names::HOSTNAME && **key != names::NODE_NAME);
    let template = &mut pool.spec.template;
    template.metadata.labels = labels.map(|(key, value)| (key.clone(), value.clone())).collect();
    template.spec.taints = first.taints.iter().filter(|taint| !names::is_parting_taint(&taint.key)).cloned().collect();
    template.spec.node_class_ref.name = objects.node_classes.keys().next().cloned().unwrap_or_default();
    for rule in &mut template.spec.requirements {
        match rule.key.as_str() {
            names::CAPACITY_TYPE => rule.values = vec![first.billed_as.as_str().into()],
            names::ARCH => first.labels.get(names::ARCH).into_iter().for_each(|arch| rule.values = vec![arch.clone()]),
            _ => {}
        }
    }
    pool.metadata.name = name.clone();
    objects.insert(Object::NodePool(pool.into()));
    for node in nodes {
        let Some(object) = objects.nodes.get_mut(&node.name).map(Arc::make_mut) else { continue };
        let labels: &mut Labels = Arc::make_mut(&mut object.metadata.labels);
        labels.extend([(names::NODE_POOL.into(), name.clone()), (names::INITIALIZED.into(), "true".into())]);
    }
}
