//! The topology spread that kube-scheduler is configured to give every pod which states none.

use std::sync::Arc;

use serde::Deserialize;

use super::Selector;
use crate::api::{self, LabelSelector, Labels, Objects, SpreadConstraint, Text, names};

#[derive(Clone, Debug, Default)]
pub struct DefaultSpread(Arc<[SpreadConstraint]>);

/// Karpenter's `SCHEDULER_CONFIG`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping with podTopologySpread")]
struct SchedulerConfig {
    pod_topology_spread: PodTopologySpread,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping with defaultConstraints")]
struct PodTopologySpread {
    default_constraints: Vec<SpreadConstraint>,
}

impl DefaultSpread {
    pub fn parse(json: &str) -> Result<Self, String> {
        let config: SchedulerConfig = api::decode(json).map_err(|error| error.to_string())?;
        let constraints = config.pod_topology_spread.default_constraints;
        for (index, rule) in constraints.iter().enumerate() {
            let faults = [
                (rule.topology_key.is_empty(), "topologyKey: it is missing"),
                (rule.max_skew.0 < 1, "maxSkew: it must be at least 1"),
                (
                    !["DoNotSchedule", "ScheduleAnyway"].contains(&rule.when_unsatisfiable.as_str()),
                    "whenUnsatisfiable: it must be DoNotSchedule or ScheduleAnyway",
                ),
                (rule.label_selector.is_some(), "labelSelector: a default has none, since each pod gives its own"),
            ];
            if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
                return Err(format!("podTopologySpread.defaultConstraints[{index}].{fault}"));
            }
        }
        Ok(Self(constraints.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// They count the pods that have the same controller and the same Services. A pod with neither gets none.
    pub fn of_pod(&self, objects: &Objects, namespace: &Text, labels: &Labels) -> Vec<SpreadConstraint> {
        if self.is_empty() {
            return Vec::new();
        }
        let selectors = objects.services_in(namespace).map(|service| &service.spec.selector);
        let of_services = selectors.filter(|selector| Selector::of_labels(selector).selects(labels)).flatten();
        let shared = of_services.chain(labels.get_key_value(names::CONTROLLER));
        let match_labels: Labels = shared.map(|(key, value)| (key.clone(), value.clone())).collect();
        let selector = (!match_labels.is_empty()).then(|| LabelSelector { match_labels, ..LabelSelector::default() });
        let with_selector = |rule: &SpreadConstraint| {
            Some(SpreadConstraint {
                label_selector: Some(selector.clone()?),
                match_label_keys: Vec::new(),
                ..rule.clone()
            })
        };
        self.0.iter().filter_map(with_selector).collect()
    }
}
