//! The offerings that EC2 has lately refused. Each key is `what/zone/capacity-type`, where any part may be `*`.
//!
//! `what` is an instance type, a subnet's ID, or a quota's class from some size up, as in `Standard>=8`. A key that
//! begins with `POOL:` holds for that pool alone.

use std::collections::{BTreeMap, BTreeSet};

use super::pool::Pool;
use crate::api::{SubnetStatus, Text};
use crate::catalog::{CapacityType, InstanceType, QuotaClass};

const ANY: &str = "*";

pub fn offering_key(instance_type: &str, zone: &str, capacity_type: &str) -> Text {
    format!("{instance_type}/{zone}/{capacity_type}").into()
}

pub fn pool_key(pool: &str, key: &str) -> Text {
    format!("{pool}:{key}").into()
}

pub fn pool_of_key(key: &str) -> Option<&str> {
    key.split_once(':').map(|(pool, _)| pool)
}

pub fn subnet_key(subnet: &str, zone: &str) -> Text {
    offering_key(subnet, zone, ANY)
}

pub fn quota_key(class: QuotaClass, vcpus: u32, capacity_type: CapacityType) -> Text {
    offering_key(&format!("{}>={vcpus}", class.name), ANY, capacity_type.as_str())
}

#[derive(Clone, Debug)]
pub struct Unavailable {
    keys: BTreeSet<Text>,
    /// The class's name, the fewest vCPUs that are refused, and the capacity type.
    quotas: Vec<(Text, u32, Text)>,
}

impl Unavailable {
    pub fn new(keys: BTreeSet<Text>) -> Self {
        let quota = |key: &Text| {
            let (class, rest) = key.split_once(">=")?;
            let (vcpus, capacity_type) = rest.split_once("/*/")?;
            Some((class.into(), vcpus.parse().ok()?, capacity_type.into()))
        };
        Self { quotas: keys.iter().filter_map(quota).collect(), keys }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// What the account's vCPU quotas shut out, if anything.
    pub fn over_quota(&self) -> Option<String> {
        let mut least: BTreeMap<(&Text, &Text), u32> = BTreeMap::new();
        for (class, vcpus, market) in &self.quotas {
            least.entry((market, class)).and_modify(|least| *least = *vcpus.min(least)).or_insert(*vcpus);
        }
        let each =
            least.iter().map(|((market, class), vcpus)| format!("{market} {class} instances of {vcpus} vCPUs or more"));
        (!least.is_empty()).then(|| each.collect::<Vec<_>>().join(" and "))
    }

    pub fn is_full(&self, subnet: &SubnetStatus) -> bool {
        self.keys.contains(&subnet_key(&subnet.id, &subnet.zone))
    }

    pub fn covers(&self, pool: &Pool, kind: &InstanceType, zone: &str, capacity_type: CapacityType) -> bool {
        if self.is_empty() {
            return false;
        }
        let (name, market) = (kind.name.as_str(), capacity_type.as_str());
        let keys = [(name, zone, market), (name, ANY, market), (ANY, zone, ANY), (ANY, ANY, market)];
        let is_over_quota = |(class, vcpus, of): &(Text, u32, Text)| {
            *of == market && kind.vcpus >= *vcpus && *class == kind.quota_class().name
        };
        let mut subnets = pool.class.status.subnets.iter().filter(|subnet| subnet.zone == zone).peekable();
        let mut keys = keys.into_iter().map(|(name, zone, market)| offering_key(name, zone, market));
        keys.any(|key| self.keys.contains(&key) || self.keys.contains(&pool_key(&pool.name, &key)))
            || self.quotas.iter().any(is_over_quota)
            || (subnets.peek().is_some() && subnets.all(|subnet| self.is_full(subnet)))
    }
}
