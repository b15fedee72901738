//! Where a cluster is, as far as its objects say.

use std::collections::BTreeMap;

use crate::api::{Labels, Objects, Text, names};
use crate::catalog::Catalog;

/// With their IDs, or their names again where no ID is known: those of nodes, subnets and NodePools.
pub fn zones_of(objects: &Objects) -> Labels {
    let rules = objects.node_pools.values().flat_map(|pool| &pool.spec.template.spec.requirements);
    let of_pools = rules.filter(|rule| rule.key == names::ZONE).flat_map(|rule| &rule.values).map(|zone| (zone, None));
    let subnets = objects.node_classes.values().flat_map(|class| &class.status.subnets);
    let of_subnets = subnets.map(|subnet| (&subnet.zone, subnet.zone_id.non_empty()));
    let labels = objects.nodes.values().map(|node| &node.metadata.labels);
    let of_nodes = labels.filter_map(|labels| Some((labels.get(names::ZONE)?, labels.get(names::ZONE_ID))));
    let mut zones = Labels::new();
    for (zone, id) in of_pools.chain(of_subnets).chain(of_nodes) {
        let known = zones.entry(zone.clone()).or_insert_with(|| zone.clone());
        id.into_iter().for_each(|id| known.clone_from(id));
    }
    zones
}

/// That of most nodes, or else of the zones that are named.
pub fn region_of(objects: &Objects) -> Option<Text> {
    let of_zone = |zone: &Text| {
        let region = zone.strip_suffix(|letter: char| letter.is_ascii_lowercase())?;
        region.ends_with(|digit: char| digit.is_ascii_digit()).then(|| Text::from(region))
    };
    let mut counts: BTreeMap<Text, usize> = BTreeMap::new();
    for labels in objects.nodes.values().map(|node| &node.metadata.labels) {
        let region = labels.get(names::REGION).cloned().or_else(|| of_zone(labels.get(names::ZONE)?));
        region.into_iter().for_each(|region| *counts.entry(region).or_default() += 1);
    }
    let commonest = counts.into_iter().max_by_key(|(_, nodes)| *nodes).map(|(region, _)| region);
    commonest.or_else(|| zones_of(objects).keys().find_map(of_zone))
}

/// For the objects' own region if there are prices for it.
pub fn built_in_catalog(objects: &Objects) -> Catalog {
    region_of(objects)
        .and_then(|region| Catalog::built_in_for(&region, zones_of(objects)))
        .unwrap_or_else(Catalog::built_in)
}
